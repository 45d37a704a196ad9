#include "schema/harm.h"

#include <algorithm>
#include <array>

namespace crdsync::schema {

Location Trail::location() const {
  if (parent == nullptr) return {};
  Location steps = parent->location();
  if (const auto* key = std::get_if<std::string_view>(&step)) {
    steps.emplace_back(std::string(*key));
  } else {
    steps.emplace_back(std::get<std::size_t>(step));
  }
  return steps;
}

std::string pathOf(const Harm& harm, const Node& schema, const Node& otherSchema) {
  std::string path = ".";
  std::array<const Node*, 2> nodes{&schema, &otherSchema};
  for (const auto& step : harm.location) {
    const auto* key = std::get_if<std::string>(&step);
    bool isNamed = harm.cause == "required" && &step == &harm.location.back();
    for (const Node*& node : nodes) {
      if (node == nullptr) continue;
      if (key == nullptr) {
        node = node->items.get();
      } else {
        isNamed = isNamed || node->property(*key) != nullptr || (node->isResource && isResourceField(*key));
        node = node->field(*key);
      }
    }
    path = key == nullptr ? itemsPath(path) : childPath(path, isNamed ? *key : "*");
  }
  return path;
}

std::string childPath(const std::string& path, std::string_view key) {
  return (path == "." ? path : path + ".") + std::string(key);
}

std::string itemsPath(const std::string& path) { return path + "[*]"; }

bool isWithin(std::string_view path, std::string_view ancestor) {
  if (!path.starts_with(ancestor)) return false;
  const std::string_view rest = path.substr(ancestor.size());
  return ancestor == "." || rest.empty() || rest.starts_with('.') || rest.starts_with('[');
}

}  // namespace crdsync::schema
