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

CrdInfo CrdInfo::of(const Json& crd) {
  const Json& spec = at(crd, "spec");
  CrdInfo info{.group = stringAt(spec, "group"),
               .kind = stringAt(spec, "names", "kind"),
               .plural = stringAt(spec, "names", "plural"),
               .shortNames = stringsOf(at(spec, "names", "shortNames")),
               .namespaced = stringAt(spec, "scope") == "Namespaced",
               .convertsByWebhook = stringAt(spec, "conversion", "strategy") == "Webhook"};
  for (const Json& version : at(spec, "versions")) {
    const std::string& name = stringAt(version, "name");
    info.versions.push_back(name);
    if (isTrueAt(version, "served")) info.servedVersions.push_back(name);
    if (isTrueAt(version, "storage")) info.storageVersion = name;
  }
  return info;
}

ObjectId CrdInfo::idOf(const Json& object) const {
  return {group, kind, stringAt(object, "metadata", "namespace"), stringAt(object, "metadata", "name")};
}

std::string CrdInfo::readableVersion() const {
  if (contains(servedVersions, storageVersion)) return storageVersion;
  return servedVersions.empty() ? "" : servedVersions.front();
}

std::vector<std::string> stringsOf(const Json& array) {
  std::vector<std::string> strings;
  for (const Json& item : array) {
    if (item.is_string()) strings.push_back(asString(item));
  }
  return strings;
}

}  // namespace crdsync
