#include "schema/validate/ratcheting.h"

#include <algorithm>
#include <array>

namespace crdsync::schema {

const Json* oldField(const Json* old, const std::string& key) {
  return old != nullptr && old->contains(key) ? &member(*old, key) : nullptr;
}

bool countsAsUnchanged(const Json& value, const Json* old, const Node& node) {
  if (old == nullptr || value.size() != old->size()) return false;
  if (value.is_object()) {
    return old->is_object() && std::ranges::all_of(membersOf(value), [&](const auto& entry) {
             const Node* field = node.field(entry.first);
             return field != nullptr && countsAsUnchanged(entry.second, oldField(old, entry.first), *field);
           });
  }
  if (!value.is_array() || node.listKeys.empty() || !node.items) return value == *old;
  const OldItems oldItems(value, old, node);
  return std::ranges::all_of(elementsOf(value), [&](const Json& item) {
    return countsAsUnchanged(item, oldItems.find(item), *node.items);
  });
}

bool isForgiven(const Harm& failure, const Json& object, const Json& old, const Node& root) {
  // The nearest value that has an earlier form decides. Every write changes the root, in its metadata.
  const Json* value = &object;
  const Json* earlier = &old;
  const Node* node = &root;
  for (const FieldPath::Step& step : failure.location.steps()) {
    const Json* below = valueAt(*value, {step});
    if (below == nullptr || node->child(step) == nullptr) break;
    const auto* key = std::get_if<std::string>(&step);
    const Json* counterpart =
        key != nullptr ? oldField(earlier, *key) : OldItems(*value, earlier, *node).find(*below);
    if (counterpart == nullptr) break;
    value = below;
    earlier = counterpart;
    node = node->child(step);
  }
  return node != &root && countsAsUnchanged(*value, earlier, *node);
}

bool judgesAsAWhole(const Json& schema) {
  constexpr std::array kKeywords = {"required", "minProperties", "maxProperties", "enum", "allOf",
                                    "anyOf",    "oneOf",         "not",           "items"};
  return std::ranges::any_of(kKeywords, [&](const char* keyword) { return schema.contains(keyword); });
}

}  // namespace crdsync::schema
