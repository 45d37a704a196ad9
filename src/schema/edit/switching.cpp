#include "schema/edit/switching.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "schema/crd.h"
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
  Json storage = schemaNamed(proposed, next.storageVersion());
  const bool prunes = !isTrueAt(proposed, "spec", "preserveUnknownFields");
  Json crd = withRetiredVersions(std::move(proposed), live);
  if (storage.is_null()) return crd;
  Json& versions = crd["spec"]["versions"];
  Json& storageVersion = *std::find_if(versions.begin(), versions.end(),
                                       [](const Json& version) { return isTrueAt(version, "storage"); });
  // Discovery confirms the switch only to a storage version that is served.
  storageVersion["served"] = true;
  // Only a webhook's code says what becomes of a value that no object has yet. To refuse writes would not do,
  // since the deletion of an object with finalizers converts and stores it without any validation.
  if (next.convertsByWebhook || now.convertsByWebhook) return crd;

  const Json& oldStorage = schemaNamed(live, now.storageVersion());
  if (prunes) keepForeignMetadata(storage, oldStorage, accepted);
  std::vector<Json*> retiring;
  for (Json& version : versions) {
    const std::string name = stringAt(version, "name");
    if (next.find(name) != nullptr || !now.serves(name)) continue;
    Json& schema = schemaOf(version);
    if (prunes && losesADefault(schema, storage, accepted)) continue;
    version["served"] = true;
    // Until its clients have moved on, their writes must not erase what only the new version has.
    keepValuesOf(schema, storage);
    if (prunes) refuseWhatIsNotStored(schema, storage, accepted);
    dropUntypedSelectors(version);
    retiring.push_back(&schema);
  }
  if (!prunes || retiring.empty()) return crd;

  for (Json* schema : retiring) refuseOrStoreNulls(*schema, storage, accepted);
  keepWhatPassesUnfenced(storage, oldStorage, retiring, accepted);
  schemaOf(storageVersion) = std::move(storage);
  return crd;
}

}  // namespace crdsync::schema
