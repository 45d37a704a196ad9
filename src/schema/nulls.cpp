#include "schema/nulls.h"

#include <map>
#include <utility>

namespace crdsync::schema {

namespace {

void dropBelow(Json& value, const Json& schema, bool keepsUnknown) {
  keepsUnknown = keepsUnknown || isTrueAt(schema, "x-kubernetes-preserve-unknown-fields") ||
                 isTrueAt(schema, "additionalProperties");
  if (value.is_array()) {
    for (Json& item : value) dropBelow(item, at(schema, "items"), keepsUnknown);
  }
  if (!value.is_object()) return;
  auto& members = value.get_ref<Json::object_t&>();
  for (auto field = members.begin(); field != members.end();) {
    const Json& declared = at(schema, "properties", field->first);
    const Json& governing = declared.is_object() ? declared : at(schema, "additionalProperties");
    const bool isOpaque = keepsUnknown && !governing.is_object();
    if (!isOpaque) dropBelow(field->second, governing, false);
    field = field->second.is_null() && !isOpaque && !isTrueAt(governing, "nullable") ? members.erase(field)
                                                                                     : std::next(field);
  }
}

}  // namespace

void dropNulls(Json& object, const Json& schema) {
  Json metadata = std::exchange(object["metadata"], {});
  dropBelow(object, schema, false);
  dropNullsInMetadata(metadata);
  object["metadata"] = std::move(metadata);
}

void dropNullsInMetadata(Json& metadata) {
  // kubectl gives an annotation without a value the empty one. A key that ends in a dash needs none.
  for (const char* map : {"annotations", "labels"}) {
    if (!at(metadata, map).is_object()) continue;
    for (auto& [key, value] : metadata[map].get_ref<Json::object_t&>()) {
      if (value.is_null() && (map == std::string_view("annotations") || key.ends_with('-'))) value = "";
    }
  }
  dropBelow(metadata, nullptr, false);
}

}  // namespace crdsync::schema
