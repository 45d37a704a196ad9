#include "safety/new_defaults.h"

#include <algorithm>

namespace crdsync::safety {
namespace {

void collectAdditions(const Json& before, const Json& after, const FieldPath& here,
                      std::vector<Loss>& added) {
  for (const auto& [key, value] : membersOf(after)) {
    if (before.contains(key)) {
      collectAdditions(before[key], value, here / key, added);
    } else {
      added.push_back({here / key, std::make_optional<Json>(value)});
    }
  }
  for (std::size_t index = 0; index < std::min(elementsOf(before).size(), elementsOf(after).size()); ++index)
    collectAdditions(before[index], after[index], here / index, added);
}

Json without(Json object, const std::vector<Loss>& additions) {
  for (const Loss& addition : additions) {
    if (Json* parent = valueAt(object, addition.location.parent()))
      eraseAt(*parent, addition.location.lastKey());
  }
  return object;
}

}  // namespace

std::vector<Loss> additionsTo(const Json& before, const Json& after) {
  std::vector<Loss> added;
  collectAdditions(before, after, {}, added);
  return added;
}

std::vector<Loss> harmfulAmong(std::vector<Loss> additions, const Json& after,
                               const std::function<std::size_t(const Json&)>& countFailures) {
  if (additions.empty()) return {};
  const std::size_t withAll = countFailures(after);
  std::vector<Loss> harmful;
  std::ranges::copy_if(additions, std::back_inserter(harmful),
                       [&](const Loss& one) { return countFailures(without(after, {one})) < withAll; });
  // Several may each be enough to break the same rule.
  return harmful.empty() && countFailures(without(after, additions)) < withAll ? additions : harmful;
}

}  // namespace crdsync::safety
