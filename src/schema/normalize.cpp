#include "schema/normalize.h"

#include <algorithm>
#include <initializer_list>

#include "core/text.h"
#include "schema/numbers.h"

namespace crdsync::schema {
namespace {

using Keys = std::initializer_list<std::string_view>;

bool isZeroValue(const Json& value) {
  if (value.is_string()) return asString(value).empty();
  if (value.is_boolean()) return !value.get<bool>();
  return value.is_number() ? value == 0 : value.empty();
}

/// Leaves out what the server's Go types can't tell from absent: every null, and the zero values of `plain`.
void omitEmpty(Json& value, Keys plain) {
  if (!value.is_object()) return;
  std::erase_if(value.get_ref<Json::object_t&>(), [&](const auto& entry) {
    return entry.second.is_null() ||
           (isZeroValue(entry.second) && std::ranges::find(plain, entry.first) != plain.end());
  });
}

template <class Edit>
void editMember(Json& value, const char* key, const Edit& edit) {
  if (value.contains(key)) edit(value[key]);
}

template <class Edit>
void editEach(Json& value, const char* key, const Edit& edit) {
  if (member(value, key).is_structured()) std::ranges::for_each(value[key], edit);
}

void normalizeSchema(Json& schema) {
  if (schema.is_null()) schema = Json::object();
  if (!schema.is_object()) return;
  omitEmpty(schema, {"id",
                     "$schema",
                     "description",
                     "title",
                     "type",
                     "format",
                     "pattern",
                     "enum",
                     "required",
                     "nullable",
                     "exclusiveMaximum",
                     "exclusiveMinimum",
                     "uniqueItems",
                     "properties",
                     "patternProperties",
                     "definitions",
                     "dependencies",
                     "allOf",
                     "anyOf",
                     "oneOf",
                     "x-kubernetes-embedded-resource",
                     "x-kubernetes-int-or-string",
                     "x-kubernetes-list-map-keys",
                     "x-kubernetes-validations"});
  for (const char* key : {"maximum", "minimum", "multipleOf"}) {
    // The server keeps these as doubles, which rounds the largest integers.
    if (member(schema, key).is_number()) schema[key] = canonicalNumber(schema[key].get<double>());
  }
  for (const char* key : {"items", "additionalProperties", "not"}) editMember(schema, key, normalizeSchema);
  for (const char* key : {"properties", "allOf", "anyOf", "oneOf"}) editEach(schema, key, normalizeSchema);
  editMember(schema, "externalDocs", [](Json& docs) { omitEmpty(docs, {"description", "url"}); });
  editEach(schema, "x-kubernetes-validations",
           [](Json& rule) { omitEmpty(rule, {"message", "messageExpression", "fieldPath"}); });
}

void normalizeVersion(Json& version) {
  if (!version.is_object()) return;
  omitEmpty(version, {"deprecated", "additionalPrinterColumns", "selectableFields"});
  version.emplace("served", false);
  version.emplace("storage", false);
  editEach(version, "additionalPrinterColumns",
           [](Json& column) { omitEmpty(column, {"description", "format", "priority"}); });
  editMember(version, "subresources", [](Json& subresources) {
    omitEmpty(subresources, {});
    editMember(subresources, "scale", [](Json& scale) { omitEmpty(scale, {}); });
  });
  editMember(version, "schema", [](Json& holder) {
    omitEmpty(holder, {});
    editMember(holder, "openAPIV3Schema", normalizeSchema);
  });
}

void normalizeNames(Json& names) {
  omitEmpty(names, {"singular", "listKind", "shortNames", "categories"});
  const std::string kind = stringAt(names, "kind");
  if (kind.empty()) return;
  names.emplace("singular", lowercase(kind));
  names.emplace("listKind", kind + "List");
}

void normalizeWebhook(Json& webhook) {
  omitEmpty(webhook, {});
  editMember(webhook, "clientConfig", [](Json& config) {
    omitEmpty(config, {"caBundle"});
    editMember(config, "service", [](Json& service) {
      omitEmpty(service, {});
      if (service.is_object()) service.emplace("port", 443);
    });
  });
}

}  // namespace

Json normalizeCrd(Json crd) {
  if (!member(crd, "spec").is_object()) return crd;
  Json& spec = crd["spec"];
  canonicalizeNumbers(spec);
  omitEmpty(spec, {"preserveUnknownFields"});
  editMember(spec, "names", normalizeNames);
  editEach(spec, "versions", normalizeVersion);
  if (Json& conversion = spec["conversion"]; conversion.is_null() || conversion.is_object()) {
    omitEmpty(conversion, {"strategy"});
    conversion.emplace("strategy", "None");
    editMember(conversion, "webhook", normalizeWebhook);
  }
  return crd;
}

}  // namespace crdsync::schema
