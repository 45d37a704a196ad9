#include "safety/leaves.h"

#include <algorithm>
#include <utility>

namespace crdsync::safety {

Leaves::Leaves(const Json& object, const schema::Node& root) : object_(&object) {
  for (const auto& [key, value] : membersOf(object)) {
    if (key != "apiVersion" && key != "kind" && key != "metadata") add(value, root.child(key), {key}, {key});
  }
}

void Leaves::add(const Json& value, const schema::Node* node, const FieldPath& location,
                 const FieldPath& place) {
  if (!value.is_structured()) byPlace_.emplace(place, Leaf{location, place, value});
  const auto below = [&](const FieldPath::Step& step) {
    return node == nullptr ? nullptr : node->child(step);
  };
  for (const auto& [key, member] : membersOf(value)) add(member, below(key), location / key, place / key);
  for (std::size_t index = 0; index < elementsOf(value).size(); ++index) {
    Json keys = Json::array();
    if (node != nullptr) {
      for (const std::string& key : node->listKeys) keys.push_back(at(value[index], key));
    }
    add(value[index], below(index), location / index,
        keys.empty() ? place / FieldPath::Any::Item : place / keys.dump());
  }
}

Leaves Leaves::without(const Leaves& other) const {
  std::map<std::pair<FieldPath, Json>, int> unmatched;
  for (const auto& [place, leaf] : other.byPlace_) ++unmatched[{place, leaf.value}];
  Leaves rest = *this;
  rest.byPlace_.clear();
  for (const auto& [place, leaf] : byPlace_) {
    if (unmatched[{place, leaf.value}]-- <= 0) rest.byPlace_.emplace(place, leaf);
  }
  return rest;
}

Leaves Leaves::droppedIn(const Leaves& other) const {
  Leaves rest = without(other);
  std::erase_if(rest.byPlace_, [&](const auto& entry) {
    return other.byPlace_.count(entry.first) >= byPlace_.count(entry.first);
  });
  return rest;
}

bool Leaves::has(const Leaf& leaf) const {
  const auto [first, last] = byPlace_.equal_range(leaf.place);
  return std::any_of(first, last, [&](const auto& entry) { return entry.second.value == leaf.value; });
}

bool Leaves::hasAnywhere(const Json& value) const {
  return std::ranges::any_of(byPlace_, [&](const auto& entry) { return entry.second.value == value; });
}

Loss Leaves::lossOf(const Leaf& leaf) const {
  FieldPath place;
  FieldPath location;
  for (std::size_t depth = 0; depth < leaf.place.steps().size(); ++depth) {
    const FieldPath::Step& step = leaf.place.steps()[depth];
    // A list without keys is one value.
    if (std::holds_alternative<FieldPath::Any>(step)) break;
    // A restore then adds every item that the list lacks.
    if (std::holds_alternative<std::size_t>(leaf.location.steps()[depth]) && valueIn(place / step) == nullptr)
      return {location};
    place = std::move(place) / step;
    location = std::move(location) / leaf.location.steps()[depth];
    // An emptied spec or status is still there.
    if (depth > 0 && valueIn(place) == nullptr) break;
  }
  const Json* remnant = valueIn(place);
  return {location, remnant == nullptr ? std::nullopt : std::optional(*remnant)};
}

const Json* Leaves::valueIn(const FieldPath& place) const {
  const auto first = byPlace_.lower_bound(place);
  if (first == byPlace_.end() || !first->first.isWithin(place)) return nullptr;
  FieldPath location = first->second.location;
  while (location.steps().size() > place.steps().size()) location = location.parent();
  return valueAt(*object_, location);
}

std::vector<Leaves::Leaf> Leaves::all() const {
  std::vector<Leaf> leaves;
  leaves.reserve(byPlace_.size());
  for (const auto& [place, leaf] : byPlace_) leaves.push_back(leaf);
  return leaves;
}

}  // namespace crdsync::safety
