#include "schema/edit/switching.h"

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
  const Json storage = schemaNamed(proposed, next.storageVersion());
  const bool prunes = !isTrueAt(proposed, "spec", "preserveUnknownFields");
  Json crd = withRetiredVersions(std::move(proposed), live);
  if (storage.is_null()) return crd;

  std::vector<Json> retiring;
  for (Json& version : crd["spec"]["versions"]) {
    const std::string name = stringAt(version, "name");
    if (next.find(name) != nullptr) continue;
    version["served"] = now.serves(name);
    removeFences(schemaOf(version), Fence::WhileRetiring);
    // Until its clients have moved on, their writes must not erase what only the new version has.
    if (!byWebhook) keepValuesOf(schemaOf(version), storage);
    if (prunes && now.serves(name)) {
      if (!byWebhook) refuseWhatIsNotStored(schemaOf(version), storage, accepted);
      retiring.push_back(schemaOf(version));
    }
    dropUntypedSelectors(version);
  }
  for (Json& version : crd["spec"]["versions"]) {
    if (retiring.empty() || !isTrueAt(version, "storage")) continue;
    const Json& oldStorage = schemaNamed(live, now.storageVersion());
    if (!byWebhook) {
      keepWhatPassesUnfenced(schemaOf(version), oldStorage, retiring, accepted);
      continue;
    }
    // A webhook hands over the shape of the new storage version, and perhaps unknown fields as it finds them.
    keepOwnFields(schemaOf(version), schemaNamed(live, next.storageVersion()),
                  contains(now.storedVersions, next.storageVersion()), accepted);
    keepUnknownFields(schemaOf(version), oldStorage, accepted);
  }
  return crd;
}

}  // namespace crdsync::schema
