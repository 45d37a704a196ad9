#include "safety/leaves.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

namespace crdsync::safety {
namespace {

bool precedes(const Leaves::Leaf& one, const Leaves::Leaf& other) {
  return one.place == other.place ? one.value < other.value : one.place < other.place;
}

}  // namespace

Leaves::Leaves(const Json& object, const schema::Node& root) : object_(&object) {
  for (const auto& [key, value] : membersOf(object)) {
    if (key != "apiVersion" && key != "kind" && key != "metadata") add(value, root.child(key), {key}, {key});
  }
  std::ranges::stable_sort(leaves_, precedes);
}

std::optional<FieldPath> Leaves::Leaf::unkeyedItem() const {
  FieldPath item;
  for (std::size_t depth = 0; depth < place.steps().size(); ++depth) {
    item = std::move(item) / location.steps()[depth];
    if (std::holds_alternative<FieldPath::Any>(place.steps()[depth])) return item;
  }
  return std::nullopt;
}

Leaves Leaves::ofUnkeyedItems(const Json& object, const schema::Node& root) {
  Leaves items(&object);
  std::set<FieldPath> seen;
  const Leaves scalars(object, root);
  for (const Leaf& leaf : scalars.all()) {
    const std::optional<FieldPath> item = leaf.unkeyedItem();
    if (!item || *item == leaf.location || !seen.insert(*item).second) continue;
    FieldPath place = leaf.place;
    while (place.steps().size() > item->steps().size()) place = place.parent();
    items.leaves_.push_back({*item, std::move(place), *valueAt(object, *item)});
  }
  std::ranges::sort(items.leaves_, precedes);
  return items;
}

void Leaves::add(const Json& value, const schema::Node* node, const FieldPath& location,
                 const FieldPath& place) {
  if (!value.is_structured()) leaves_.push_back({location, place, value});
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
  Leaves rest(object_);
  std::ranges::set_difference(leaves_, other.leaves_, std::back_inserter(rest.leaves_), precedes);
  return rest;
}

Leaves Leaves::where(const std::function<bool(const Leaf&)>& wanted) const {
  Leaves some(object_);
  std::ranges::copy_if(leaves_, std::back_inserter(some.leaves_), wanted);
  return some;
}

bool Leaves::includes(const Leaves& other) const {
  return std::ranges::includes(leaves_, other.leaves_, precedes);
}

bool Leaves::has(const Leaf& leaf) const { return std::ranges::binary_search(leaves_, leaf, precedes); }

bool Leaves::hasAnywhere(const Json& value) const {
  return std::ranges::any_of(leaves_, [&](const Leaf& leaf) { return leaf.value == value; });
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
  const auto first = std::ranges::lower_bound(leaves_, place, std::less(), &Leaf::place);
  if (first == leaves_.end() || !first->place.isWithin(place)) return nullptr;
  FieldPath location = first->location;
  while (location.steps().size() > place.steps().size()) location = location.parent();
  return valueAt(*object_, location);
}

}  // namespace crdsync::safety
