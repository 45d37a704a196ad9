#include "schema/edit/versions.h"

#include "schema/crd.h"
#include "schema/edit/schema_edits.h"

namespace crdsync::schema {

void dropUntypedSelectors(Json& version) {
  if (!at(version, "selectableFields").is_array()) return;
  std::erase_if(version["selectableFields"].get_ref<Json::array_t&>(), [&](const Json& field) {
    return !schemaAt(schemaOf(version), FieldPath::ofKeys(stringAt(field, "jsonPath"))).contains("type");
  });
}

Json withRetiredVersions(Json proposed, const Json& live, bool holdObjects) {
  if (!at(proposed, "spec", "versions").is_array()) return proposed;
  if (holdObjects && !Crd::outline(proposed).convertsByWebhook && Crd::outline(live).convertsByWebhook)
    proposed["spec"]["conversion"] = at(live, "spec", "conversion");
  const Crd kept = Crd::parse(proposed);
  for (Json version : at(live, "spec", "versions")) {
    if (kept.find(stringAt(version, "name")) != nullptr) continue;
    version["storage"] = false;
    version["served"] = holdObjects && isTrueAt(version, "served");
    // Until its clients have moved on, their writes must not erase what only the new version has.
    if (holdObjects && !kept.convertsByWebhook && kept.storage() != nullptr)
      keepValuesOf(schemaOf(version), kept.storage()->schema());
    dropUntypedSelectors(version);
    proposed["spec"]["versions"].push_back(std::move(version));
  }
  return proposed;
}

}  // namespace crdsync::schema
