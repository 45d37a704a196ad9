#include "schema/edit/versions.h"

#include <algorithm>

#include "schema/crd.h"
#include "schema/edit/fences.h"
#include "schema/edit/schema_edits.h"

namespace crdsync::schema {
namespace {

void removeWriteGuards(Json& version) {
  if (at(version, "schema", "openAPIV3Schema").is_null()) return;
  removeFences(schemaOf(version), Fence::WhileRetiring);
  makeWritable(schemaOf(version));
}

void stopServing(Json& version) {
  version["served"] = false;
  removeWriteGuards(version);
}

}  // namespace

std::vector<std::string> admitVersionsOf(Json& crd, const Json& proposed, bool takesNewVersions) {
  std::vector<std::string> newlyServed;
  Json& versions = crd["spec"]["versions"];
  for (Json next : at(proposed, "spec", "versions")) {
    const std::string name = stringAt(next, "name");
    auto own = std::find_if(versions.begin(), versions.end(),
                            [&](const Json& version) { return at(version, "name") == name; });
    if (own == versions.end()) {
      if (!takesNewVersions) continue;
      own = versions.insert(versions.end(), next);
      own->update({{"storage", false}, {"served", false}});
    }
    if (takesNewVersions && isTrueAt(next, "served") && !isTrueAt(*own, "served")) {
      (*own)["served"] = true;
      newlyServed.push_back(name);
    }
    admitValuesOf(schemaOf(*own), schemaOf(next));
  }
  return newlyServed;
}

Json withoutServing(Json crd, const std::vector<std::string>& versions) {
  for (Json& version : crd["spec"]["versions"]) {
    if (contains(versions, stringAt(version, "name"))) stopServing(version);
  }
  return crd;
}

Json withoutWriteGuards(Json crd) {
  for (Json& version : crd["spec"]["versions"]) removeWriteGuards(version);
  return crd;
}

const Json& schemaNamed(const Json& crd, const std::string& name) {
  static const Json none;
  for (const Json& version : at(crd, "spec", "versions")) {
    if (stringAt(version, "name") == name) return at(version, "schema", "openAPIV3Schema");
  }
  return none;
}

void dropUntypedSelectors(Json& version) {
  if (!at(version, "selectableFields").is_array()) return;
  std::erase_if(version["selectableFields"].get_ref<Json::array_t&>(), [&](const Json& field) {
    const std::string& type =
        stringAt(schemaAt(schemaOf(version), FieldPath::ofKeys(stringAt(field, "jsonPath"))), "type");
    return type != "string" && type != "boolean" && type != "integer";
  });
}

Json withRetiredVersions(Json proposed, const Json& live) {
  if (!at(proposed, "spec", "versions").is_array()) return proposed;
  const Crd kept = Crd::outline(proposed);
  for (Json version : at(live, "spec", "versions")) {
    if (kept.find(stringAt(version, "name")) != nullptr) continue;
    version["storage"] = false;
    stopServing(version);
    proposed["spec"]["versions"].push_back(std::move(version));
  }
  return proposed;
}

}  // namespace crdsync::schema
