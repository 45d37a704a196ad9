#include "schema/crd.h"

#include <algorithm>
#include <set>

#include "schema/validate.h"

namespace crdsync::schema {

const Json& Version::schema() const {
  static const Json anyObject = {{"type", "object"}, {"x-kubernetes-preserve-unknown-fields", true}};
  const Json& declared = at(*entry_, "schema", "openAPIV3Schema");
  return declared.is_object() ? declared : anyObject;
}

Unknown Version::unknownFields() const {
  return isTrueAt(*crd_, "spec", "preserveUnknownFields") ? Unknown::KeptEverywhere : Unknown::Pruned;
}

std::vector<Version> versionsOf(const Json& crd) {
  std::vector<Version> versions;
  std::set<std::string_view> names;
  for (const Json& entry : elementsOf(at(crd, "spec", "versions"))) {
    if (names.insert(stringAt(entry, "name")).second) versions.emplace_back(crd, entry);
  }
  return versions;
}

std::optional<Version> findVersion(const Json& crd, std::string_view name) {
  for (const Json& entry : elementsOf(at(crd, "spec", "versions"))) {
    if (stringAt(entry, "name") == name) return Version(crd, entry);
  }
  return std::nullopt;
}

std::optional<Version> storageVersionOf(const Json& crd) {
  for (const Version& version : versionsOf(crd)) {
    if (version.isStorage()) return version;
  }
  return std::nullopt;
}

bool convertsByWebhook(const Json& crd) {
  return stringAt(crd, "spec", "conversion", "strategy") == "Webhook";
}

bool mayHaveStored(const Json& crd, const Version& version) {
  const auto& stored = elementsOf(at(crd, "status", "storedVersions"));
  return version.isStorage() || stored.empty() ||
         std::ranges::find(stored, Json(version.name())) != stored.end();
}

std::string versionOfObject(const Json& object) {
  const std::string& apiVersion = stringAt(object, "apiVersion");
  return apiVersion.substr(apiVersion.rfind('/') + 1);
}

Admission::Admission(const Version& version, Patterns& patterns)
    : root_(version.schema(), patterns), unknown_(version.unknownFields()) {
  root_.isResource = true;
}

Admission::Result Admission::admit(Json object) const {
  std::vector<Harm> losses = coerce(object, root_, unknown_);
  std::vector<Harm> failures = validate(object, root_);
  return {std::move(object), std::move(losses), std::move(failures)};
}

}  // namespace crdsync::schema
