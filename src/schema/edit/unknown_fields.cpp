#include "schema/edit/unknown_fields.h"

#include <algorithm>

namespace crdsync::schema {

namespace {

bool declaresADefault(const Json& schema) {
  return schema.is_object() &&
         (schema.contains("default") || declaresADefault(at(schema, "items")) ||
          declaresADefault(at(schema, "additionalProperties")) ||
          std::ranges::any_of(membersOf(at(schema, "properties")),
                              [](const auto& field) { return declaresADefault(field.second); }));
}

void preserveWithin(Json& schema, bool isResource) {
  if (!schema.is_object()) return;
  if (stringAt(schema, "type") == "object" && !schema.contains("additionalProperties"))
    schema["x-kubernetes-preserve-unknown-fields"] = true;
  for (const char* keyword : {"items", "additionalProperties"}) {
    if (schema.contains(keyword)) preserveWithin(schema[keyword], false);
  }
  if (!at(schema, "properties").is_object()) return;
  for (auto& [key, field] : schema["properties"].get_ref<Json::object_t&>()) {
    if (!isResource || key != "metadata") preserveWithin(field, false);
  }
}

}  // namespace

bool needsPruning(const Json& crd) {
  return stringAt(crd, "spec", "conversion", "strategy") == "Webhook" ||
         std::ranges::any_of(elementsOf(at(crd, "spec", "versions")), [](const Json& version) {
           return declaresADefault(at(version, "schema", "openAPIV3Schema"));
         });
}

void preserveUnknownFieldsBySchema(Json& crd) {
  for (Json& version : crd["spec"]["versions"]) {
    if (at(version, "schema", "openAPIV3Schema").is_object())
      preserveWithin(version["schema"]["openAPIV3Schema"], true);
  }
}

}  // namespace crdsync::schema
