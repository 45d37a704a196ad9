#include "schema/validate/harm.h"

#include <algorithm>
#include <array>

namespace crdsync::schema {

FieldPath Trail::location() const {
  if (parent == nullptr) return {};
  if (const auto* key = std::get_if<std::string_view>(&step)) return parent->location() / std::string(*key);
  return parent->location() / std::get<std::size_t>(step);
}

FieldPath pathOf(const Harm& harm, const Node& schema, const Node& otherSchema) {
  FieldPath path;
  std::array<const Node*, 2> nodes{&schema, &otherSchema};
  for (const auto& step : harm.location.steps()) {
    const auto* key = std::get_if<std::string>(&step);
    bool isNamed = harm.cause == "required" && &step == &harm.location.steps().back();
    for (const Node*& node : nodes) {
      if (node == nullptr) continue;
      if (key == nullptr) {
        node = node->items.get();
      } else {
        isNamed = isNamed || node->property(*key) != nullptr || (node->isResource && isResourceField(*key));
        node = node->field(*key);
      }
    }
    path = std::move(path) / (key == nullptr ? FieldPath::Any::Item : isNamed ? step : FieldPath::Any::Key);
  }
  return path;
}

}  // namespace crdsync::schema
