#include "schema/edit/switching.h"

#include <string>
#include <utility>
#include <vector>

#include "schema/crd.h"
#include "schema/diff/crd_diff.h"
#include "schema/edit/fences.h"
#include "schema/edit/retiring_schema.h"
#include "schema/edit/schema_edits.h"
#include "schema/edit/storing_schema.h"
#include "schema/edit/versions.h"

namespace crdsync::schema {

namespace {

/// Whether a write passes through the same webhook as today, into a storage version that keeps no less.
bool convertsAsBefore(const Json& live, const Json& proposed) {
  const Crd now = Crd::parse(live);
  const Crd next = Crd::parse(proposed);
  if (now.storageVersion() != next.storageVersion() || webhookAddressOf(live) != webhookAddressOf(proposed))
    return false;
  Json keeping = next.storage()->schema();
  keepValuesOf(keeping, now.storage()->schema());
  return keeping == next.storage()->schema() && gainedDefaults(*now.storage(), *next.storage()).empty();
}

/// Only the webhook's code says what becomes of a value that no object has yet, so no write is shown to be
/// safe.
void protectBehindAWebhook(Json& crd, const Json& live, const std::vector<std::string>& retiring,
                           const std::vector<std::string>& revealed) {
  const bool isUnchanged = convertsAsBefore(live, crd);
  for (Json& version : crd["spec"]["versions"]) {
    const std::string name = stringAt(version, "name");
    // A resumed change finds nothing changed, and leaves the version as read-only as it is.
    if (contains(retiring, name) && (!isUnchanged || contains(revealed, name)))
      makeReadOnly(schemaOf(version), Fence::WhileRetiring);
  }
}

/// Without a webhook, the schemas say what becomes of each value.
void protectByTheSchemas(Json& crd, const Json& oldStorage, const std::vector<std::string>& retiring,
                         const AcceptedPaths& accepted) {
  const bool prunes = !isTrueAt(crd, "spec", "preserveUnknownFields");
  Json storage = schemaNamed(crd, Crd::outline(crd).storageVersion());
  if (prunes) keepForeignMetadata(storage, oldStorage, accepted);
  std::vector<Json*> writable;
  for (Json& version : crd["spec"]["versions"]) {
    if (!contains(retiring, stringAt(version, "name"))) continue;
    Json& schema = schemaOf(version);
    removeFences(schema, Fence::WhileRetiring);
    // Until its clients have moved on, their writes must not erase what only the new version has.
    keepValuesOf(schema, storage);
    if (prunes && losesADefault(schema, storage, accepted)) {
      makeReadOnly(schema, Fence::WhileRetiring);
    } else if (prunes) {
      refuseWhatIsNotStored(schema, storage, accepted);
      writable.push_back(&schema);
    }
    dropUntypedSelectors(version);
  }
  if (writable.empty()) return;
  for (Json* schema : writable) refuseOrStoreNulls(*schema, storage, accepted);
  keepWhatPassesUnfenced(storage, oldStorage, writable, accepted);
  for (Json& version : crd["spec"]["versions"]) {
    if (isTrueAt(version, "storage")) schemaOf(version) = storage;
  }
}

}  // namespace

Json withRetiringVersions(Json proposed, const Json& live, const AcceptedPaths& accepted,
                          const std::vector<std::string>& revealed) {
  const Crd now = Crd::outline(live);
  const Crd next = Crd::outline(proposed);
  if (!next.convertsByWebhook && now.convertsByWebhook)
    proposed["spec"]["conversion"] = at(live, "spec", "conversion");
  std::vector<std::string> retiring = now.versionsMissingFrom(next);
  std::erase_if(retiring, [&](const std::string& name) { return !now.serves(name); });
  Json crd = withRetiredVersions(std::move(proposed), live);
  if (retiring.empty() || schemaNamed(crd, next.storageVersion()).is_null()) return crd;
  for (Json& version : crd["spec"]["versions"]) {
    // The migration itself needs a version to write through.
    const bool isOnlyWay = isTrueAt(version, "storage") && next.readableVersion().empty();
    if (isOnlyWay || contains(retiring, stringAt(version, "name"))) version["served"] = true;
  }
  if (next.convertsByWebhook || now.convertsByWebhook) {
    protectBehindAWebhook(crd, live, retiring, revealed);
  } else {
    protectByTheSchemas(crd, schemaNamed(live, now.storageVersion()), retiring, accepted);
  }
  return crd;
}

std::vector<std::string> readOnlyVersions(const Json& crd) {
  std::vector<std::string> names = Crd::outline(crd).servedVersions();
  std::erase_if(names, [&](const std::string& name) {
    return !isReadOnly(schemaNamed(crd, name), Fence::WhileRetiring);
  });
  return names;
}

Json withoutRetiringFences(Json crd) {
  for (Json& version : crd["spec"]["versions"]) {
    if (!at(version, "schema", "openAPIV3Schema").is_null())
      removeFences(schemaOf(version), Fence::WhileRetiring);
  }
  return crd;
}

}  // namespace crdsync::schema
