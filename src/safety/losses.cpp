#include "safety/losses.h"

namespace crdsync::safety {
namespace {

/// The counterpart of a list item: the one with its keys where the order means nothing, else the one in its
/// place.
const Json* counterpart(const Json& list, const Json& item, std::size_t index, const schema::Node* node) {
  if (node == nullptr || (!node->isSet && node->listKeys.empty())) return &list[index];
  const auto found = node->indexOfItem(list, item);
  return found ? &list[*found] : nullptr;
}

void collectLosses(const Json& before, const Json* after, const schema::Node* node, const FieldPath& here,
                   std::vector<Loss>& losses) {
  const auto below = [&](const FieldPath::Step& step) {
    return node == nullptr ? nullptr : node->child(step);
  };
  if (after != nullptr && *after == before) return;
  if (after != nullptr && before.is_object() && after->is_object()) {
    for (const auto& [key, value] : membersOf(before))
      collectLosses(value, valueAt(*after, {key}), below(key), here / key, losses);
  } else if (after != nullptr && before.is_array() && after->is_array() && after->size() == before.size()) {
    for (std::size_t index = 0; index < before.size(); ++index)
      collectLosses(before[index], counterpart(*after, before[index], index, node), below(index),
                    here / index, losses);
  } else {
    losses.push_back({here, after == nullptr ? std::nullopt : std::optional(*after)});
  }
}

}  // namespace

std::vector<Loss> lossesBetween(const Json& before, const Json& after, const schema::Node& root) {
  std::vector<Loss> losses;
  collectLosses(before, &after, &root, {}, losses);
  return losses;
}

}  // namespace crdsync::safety
