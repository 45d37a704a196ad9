#include "ssa/blockers.h"

#include <algorithm>
#include <array>
#include <set>
#include "ssa/field_set.h"

namespace crdsync::ssa {

namespace {

/// The server's merge may order a list otherwise than ours.
std::string withoutIndexes(std::string field) {
  for (std::size_t open = field.find('['); open != std::string::npos; open = field.find('[', open))
    field.erase(open, std::min(field.find(']', open), field.size()) - open + 1);
  return "." + field;
}

bool saysExcluded(const std::string& message) {
  return std::ranges::any_of(std::array{"may not be specified", "may not be used", "may not be set",
                                        "must not be set", "only allowed", "may only be", "more than 1"},
                             [&](const char* words) { return message.find(words) != std::string::npos; });
}

struct Blame {
  std::set<std::string> excluded;
  std::set<std::string> clashingNames;

  void clearList(Json::array_t& items, const Json::array_t& desired, const std::string& path) const {
    const auto ownOf = [&](const Json& item) {
      return std::ranges::find_if(desired, [&](const Json& own) { return holdsAll(item, own); });
    };
    if (clashingNames.contains(path + ".name")) {
      std::erase_if(items, [&](const Json& item) {
        return ownOf(item) == desired.end() && std::ranges::any_of(desired, [&](const Json& own) {
                 return stringAt(own, "name") == stringAt(item, "name");
               });
      });
    }
    for (Json& item : items) {
      const auto own = std::ranges::find_if(desired, [&](const Json& one) {
        return one.contains("name") ? at(one, "name") == at(item, "name") : holdsAll(item, one);
      });
      if (own != desired.end()) clear(item, *own, path);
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
    if (saysExcluded(message)) blame.excluded.insert(withoutIndexes(field));
    if (message.starts_with("Duplicate value") || message.starts_with("Required value"))
      blame.clashingNames.insert(withoutIndexes(field));
  }
  blame.clear(merged, desired, "");
  return merged;
}

}  // namespace crdsync::ssa
