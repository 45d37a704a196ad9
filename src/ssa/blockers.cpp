#include "ssa/blockers.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <set>
#include "ssa/field_set.h"

namespace crdsync::ssa {

namespace {

std::string withoutLastIndex(const std::string& field) {
  const std::size_t open = field.rfind('[');
  return open == std::string::npos
             ? field
             : field.substr(0, open) + field.substr(std::min(field.find(']', open) + 1, field.size()));
}

bool saysExcluded(const std::string& message) {
  return std::ranges::any_of(
      std::array{"may not be specified", "may not be used", "may not be set", "must not be set",
                 "only allowed", "may only be", "can only be set", "more than 1"},
      [&](const char* words) { return message.find(words) != std::string::npos; });
}

struct Blame {
  std::set<std::string> excluded;
  std::set<std::string> clashingNames;

  void clearList(Json::array_t& items, const Json::array_t& desired, const std::string& path) const {
    const auto ownOf = [&](const Json& item) {
      return std::ranges::find_if(desired, [&](const Json& own) { return holdsAll(item, own); });
    };
    for (std::size_t index = 0; index < items.size(); ++index) {
      Json& item = items[index];
      const auto own = std::ranges::find_if(desired, [&](const Json& one) {
        return one.contains("name") ? at(one, "name") == at(item, "name") : holdsAll(item, one);
      });
      // An item that has only its name excludes nothing.
      if (own != desired.end() && (own->size() > 1 || !own->contains("name")))
        clear(item, *own, fmt::format("{}[{}]", path, index));
    }
    if (clashingNames.contains(path + ".name")) {
      std::erase_if(items, [&](const Json& item) {
        return ownOf(item) == desired.end() && std::ranges::any_of(desired, [&](const Json& own) {
                 return stringAt(own, "name") == stringAt(item, "name");
               });
      });
    }
  }

  void clear(Json& value, const Json& desired, const std::string& path) const {
    if (value.is_array()) clearList(value.get_ref<Json::array_t&>(), elementsOf(desired), path);
    if (!value.is_object()) return;
    const auto isExcluded = [&](const auto& field) { return excluded.contains(path + "." + field.first); };
    // Of two that exclude each other, the server may name ours.
    const bool oursIsExcluded = path != ".spec" && std::ranges::any_of(membersOf(desired), isExcluded);
    auto& members = value.get_ref<Json::object_t&>();
    std::erase_if(members, [&](const auto& field) {
      return !desired.contains(field.first) &&
             (isExcluded(field) || (oursIsExcluded && (field.second.is_object() || field.first == "value")));
    });
    for (auto& [key, child] : members) {
      if (desired.contains(key)) clear(child, at(desired, key), std::string(path).append(".").append(key));
    }
  }
};

}  // namespace

Json withoutBlockers(Json merged, const Json& desired,
                     const std::multimap<std::string, std::string>& causes) {
  Blame blame;
  for (const auto& [field, message] : causes) {
    if (saysExcluded(message)) blame.excluded.insert("." + field);
    if (message.starts_with("Duplicate value") || message.starts_with("Required value"))
      blame.clashingNames.insert("." + withoutLastIndex(field));
  }
  blame.clear(merged, desired, "");
  return merged;
}

}  // namespace crdsync::ssa
