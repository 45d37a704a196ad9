#include "core/object.h"

namespace crdsync {

constexpr const char* kCrdGroup = "apiextensions.k8s.io";
constexpr const char* kCrdKind = "CustomResourceDefinition";

ObjectId ObjectId::ofCrd(std::string name) { return {kCrdGroup, kCrdKind, "", std::move(name)}; }

bool ObjectId::isCrd() const { return group == kCrdGroup && kind == kCrdKind; }

GroupVersion GroupVersion::parse(std::string_view apiVersion) {
  const std::size_t slash = apiVersion.find('/');
  if (slash == std::string_view::npos) return {"", std::string(apiVersion)};
  return {std::string(apiVersion.substr(0, slash)), std::string(apiVersion.substr(slash + 1))};
}

bool isCrd(const ObjectReport& object) {
  return ObjectId{GroupVersion::parse(object.apiVersion).group, object.kind}.isCrd();
}

std::vector<std::string> stringsOf(const Json& array) {
  std::vector<std::string> strings;
  for (const Json& item : array) {
    if (item.is_string()) strings.push_back(asString(item));
  }
  return strings;
}

}  // namespace crdsync
