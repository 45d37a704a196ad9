#include "schema/edit/switching.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "schema/crd.h"
#include "schema/edit/fences.h"
#include "schema/edit/retiring_schema.h"
#include "schema/edit/schema_edits.h"
#include "schema/edit/storing_schema.h"
#include "schema/edit/versions.h"

namespace crdsync::schema {

Json withRetiringVersions(Json proposed, const Json& live, const AcceptedPaths& accepted) {
  const Crd now = Crd::outline(live);
  const Crd next = Crd::outline(proposed);
  if (!next.convertsByWebhook && now.convertsByWebhook)
    proposed["spec"]["conversion"] = at(live, "spec", "conversion");
  const bool byWebhook = next.convertsByWebhook || now.convertsByWebhook;
  Json storage = schemaNamed(proposed, next.storageVersion());
  const Json& oldStorage = schemaNamed(live, now.storageVersion());
  const std::vector<std::string> retired = now.versionsMissingFrom(next);
  const bool needsProtection =
      !isTrueAt(proposed, "spec", "preserveUnknownFields") &&
      std::ranges::any_of(retired, [&](const auto& name) { return now.serves(name); });
  Json crd = withRetiredVersions(std::move(proposed), live);
  if (storage.is_null()) return crd;
  if (needsProtection) keepForeignMetadata(storage, oldStorage, accepted);

  std::vector<Json*> retiring;
  for (Json& version : crd["spec"]["versions"]) {
    const std::string name = stringAt(version, "name");
    if (!contains(retired, name)) continue;
    version["served"] = now.serves(name);
    removeFences(schemaOf(version), Fence::WhileRetiring);
    // Until its clients have moved on, their writes must not erase what only the new version has.
    if (!byWebhook) keepValuesOf(schemaOf(version), storage);
    if (needsProtection && now.serves(name)) {
      if (!byWebhook) refuseWhatIsNotStored(schemaOf(version), storage, accepted);
      retiring.push_back(&schemaOf(version));
    }
    dropUntypedSelectors(version);
  }
  if (!needsProtection) return crd;

  for (Json* schema : retiring) refuseOrStoreNulls(*schema, storage, accepted);
  if (byWebhook) {
    // A webhook hands over the shape of the new storage version, and perhaps unknown fields as it finds them.
    keepOwnFields(storage, schemaNamed(live, next.storageVersion()),
                  contains(now.storedVersions, next.storageVersion()), accepted);
    keepUnknownFields(storage, oldStorage, accepted);
  } else {
    keepWhatPassesUnfenced(storage, oldStorage, retiring, accepted);
  }
  for (Json& version : crd["spec"]["versions"]) {
    if (isTrueAt(version, "storage")) schemaOf(version) = storage;
  }
  return crd;
}

Json withoutRetiringFences(Json crd) {
  for (Json& version : crd["spec"]["versions"]) {
    if (!at(version, "schema", "openAPIV3Schema").is_null())
      removeFences(schemaOf(version), Fence::WhileRetiring);
  }
  return crd;
}

}  // namespace crdsync::schema
