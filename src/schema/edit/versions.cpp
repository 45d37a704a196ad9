#include "schema/edit/versions.h"

#include "schema/crd.h"

namespace crdsync::schema {

Json withRetiredVersions(Json proposed, const Json& live, bool served) {
  const Crd kept = Crd::outline(proposed);
  if (!at(proposed, "spec", "versions").is_array()) return proposed;
  for (Json version : at(live, "spec", "versions")) {
    if (kept.find(stringAt(version, "name")) != nullptr) continue;
    version["storage"] = false;
    version["served"] = served && isTrueAt(version, "served");
    proposed["spec"]["versions"].push_back(std::move(version));
  }
  if (!kept.convertsByWebhook && Crd::outline(live).convertsByWebhook) {
    proposed["spec"]["conversion"] = at(live, "spec", "conversion");
  }
  return proposed;
}

}  // namespace crdsync::schema
