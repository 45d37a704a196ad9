#include "safety/judge.h"

#include <set>
#include <utility>

namespace crdsync::safety {
namespace {

using HarmKeys = std::set<std::pair<FieldPath, std::string_view>>;

HarmKeys keysOf(const std::vector<schema::Harm>& harms) {
  HarmKeys keys;
  for (const schema::Harm& harm : harms) keys.emplace(harm.location, harm.cause);
  return keys;
}

/// The value at `location`, or nullptr.
const Json* valueAt(const Json& object, const FieldPath& location) {
  const Json* value = &object;
  for (const auto& step : location.steps()) {
    if (const auto* key = std::get_if<std::string>(&step)) {
      if (!value->contains(*key)) return nullptr;
      value = &member(*value, *key);
    } else {
      if (std::get<std::size_t>(step) >= elementsOf(*value).size()) return nullptr;
      value = &elementsOf(*value)[std::get<std::size_t>(step)];
    }
  }
  return value;
}

/// Whether the object's managedFields show that no client set the value. Inside a list they can't.
bool nobodySet(const Json& object, const FieldPath& location) {
  const Json& entries = at(object, "metadata", "managedFields");
  const auto claims = [&](const Json& entry) {
    const Json* fields = &at(entry, "fieldsV1");
    for (const auto& step : location.steps()) {
      const auto* key = std::get_if<std::string>(&step);
      if (key == nullptr || fields->empty()) break;
      fields = &member(*fields, "f:" + *key);
    }
    return !fields->is_null();
  };
  return !entries.empty() && std::none_of(entries.begin(), entries.end(), claims);
}

}  // namespace

Judge::Judge(const schema::Passage& passage, schema::Patterns& patterns)
    : from_(passage.from, patterns),
      to_(passage.to, patterns),
      crossesVersions_(passage.from.name != passage.to.name) {}

Judge::Harms Judge::harmsTo(const Json& object) const {
  schema::Admission::Result proposed = to_.admit(object);
  if (proposed.losses.empty() && proposed.failures.empty()) return {};

  const schema::Admission::Result today = from_.admit(object);
  const HarmKeys lostToday = keysOf(today.losses);
  std::erase_if(proposed.losses, [&](const schema::Harm& loss) {
    return valueAt(object, loss.location) == nullptr || valueAt(today.object, loss.location) == nullptr ||
           lostToday.contains({loss.location, "nullable"}) ||
           ((crossesVersions_ || nobodySet(object, loss.location)) &&
            isMereDefault(today.object, loss.location));
  });
  const HarmKeys failsToday = keysOf(today.failures);
  std::erase_if(proposed.failures, [&](const schema::Harm& failure) {
    return failsToday.contains({failure.location, failure.cause});
  });
  return {std::move(proposed.losses), std::move(proposed.failures)};
}

Judge::Harms Judge::harmsTo(const Json& object, const Json& rewritten) const {
  Harms harms = harmsTo(rewritten);
  // A replacement that both schemas refuse never arrives, so it cures nothing.
  const HarmKeys uncured = keysOf(to_.admit(rewritten).failures);
  if (uncured.empty()) return harms;
  for (schema::Harm& failure : harmsTo(object).failures) {
    if (uncured.contains({failure.location, failure.cause})) harms.failures.push_back(std::move(failure));
  }
  return harms;
}

// The server fills in a version's defaults on every read, so such a value says nothing of what a user chose.
bool Judge::isMereDefault(const Json& object, const FieldPath& location) const {
  const schema::Node* node = &from_.root();
  for (const auto& step : location.steps()) {
    const auto* key = std::get_if<std::string>(&step);
    node = key == nullptr                      ? node->items.get()
           : &step == &location.steps().back() ? node->property(*key)
                                               : node->field(*key);
    if (node == nullptr) return false;
  }
  if (node->defaultValue.is_null()) return false;
  Json filled = node->defaultValue;
  coerce(filled, *node, schema::Unknown::KeptEverywhere);
  return filled == *valueAt(object, location);
}

}  // namespace crdsync::safety
