#include "schema/crd.h"

#include <stdexcept>

#include <algorithm>
#include <set>

#include "schema/normalize.h"

namespace crdsync::schema {
namespace {

const Json& required(const std::shared_ptr<const Json>& json) {
  if (!json) throw std::logic_error("the outline of a CRD has no schemas");
  return *json;
}

/// `document` owns `crd`, or is null for an outline.
Crd describe(const Json& crd, const std::shared_ptr<const Json>& document) {
  const Json& spec = at(crd, "spec");
  const auto isEstablished = [](const Json& condition) {
    return stringAt(condition, "type") == "Established" && stringAt(condition, "status") == "True";
  };
  Crd result{.name = stringAt(crd, "metadata", "name"),
             .group = stringAt(spec, "group"),
             .kind = stringAt(spec, "names", "kind"),
             .plural = stringAt(spec, "names", "plural"),
             .shortNames = stringsOf(at(spec, "names", "shortNames")),
             .namespaced = stringAt(spec, "scope") == "Namespaced",
             .convertsByWebhook = stringAt(spec, "conversion", "strategy") == "Webhook",
             .established = std::ranges::any_of(elementsOf(at(crd, "status", "conditions")), isEstablished),
             .storedVersions = stringsOf(at(crd, "status", "storedVersions")),
             .document = document};
  std::set<std::string_view> names;
  for (const Json& entry : elementsOf(at(spec, "versions"))) {
    if (!names.insert(stringAt(entry, "name")).second) continue;
    result.versions.push_back(
        {.name = stringAt(entry, "name"),
         .served = isTrueAt(entry, "served"),
         .storage = isTrueAt(entry, "storage"),
         .hasStatusSubresource = at(entry, "subresources", "status").is_object(),
         .unknownFields = isTrueAt(spec, "preserveUnknownFields") ? Unknown::KeptEverywhere : Unknown::Pruned,
         .entry = document ? std::shared_ptr<const Json>(document, &entry) : nullptr});
  }
  return result;
}

}  // namespace

const Json& Version::json() const { return required(entry); }

const Json& Version::schema() const {
  static const Json anyObject = {{"type", "object"}, {"x-kubernetes-preserve-unknown-fields", true}};
  const Json& declared = at(json(), "schema", "openAPIV3Schema");
  return declared.is_object() ? declared : anyObject;
}

Crd Crd::parse(Json crd, ServerVersion server) {
  const auto document = std::make_shared<const Json>(normalizeCrd(std::move(crd)));
  Crd parsed = describe(*document, document);
  for (Version& version : parsed.versions) version.server = server;
  return parsed;
}

Crd Crd::outline(const Json& crd) { return describe(crd, nullptr); }

const Json& Crd::json() const { return required(document); }

const Version* Crd::find(std::string_view version) const {
  const auto found = std::ranges::find(versions, version, &Version::name);
  return found == versions.end() ? nullptr : &*found;
}

const Version* Crd::storage() const {
  const auto found = std::ranges::find_if(versions, &Version::storage);
  return found == versions.end() ? nullptr : &*found;
}

std::vector<std::string> Crd::servedVersions() const {
  std::vector<std::string> names;
  for (const Version& version : versions) {
    if (version.served) names.push_back(version.name);
  }
  return names;
}

std::string Crd::readableVersion() const {
  if (serves(storageVersion())) return storageVersion();
  const auto first = std::ranges::find_if(versions, &Version::served);
  return first == versions.end() ? "" : first->name;
}

bool Crd::mayHaveStored(const Version& version) const {
  return version.storage || storedVersions.empty() || contains(storedVersions, version.name);
}

std::vector<std::string> Crd::versionsMissingFrom(const Crd& other) const {
  std::vector<std::string> names;
  for (const Version& version : versions) {
    if (other.find(version.name) == nullptr) names.push_back(version.name);
  }
  return names;
}

ObjectId Crd::idOf(const Json& object) const {
  return {group, kind, stringAt(object, "metadata", "namespace"), stringAt(object, "metadata", "name")};
}

Json webhookAddressOf(const Json& crd) {
  if (stringAt(crd, "spec", "conversion", "strategy") != "Webhook") return nullptr;
  Json address = at(crd, "spec", "conversion", "webhook", "clientConfig");
  eraseAt(address, "caBundle");
  return address.is_null() ? Json::object() : address;
}

std::string versionOfObject(const Json& object) {
  const std::string& apiVersion = stringAt(object, "apiVersion");
  return apiVersion.substr(apiVersion.rfind('/') + 1);
}

}  // namespace crdsync::schema
