#include "schema/diff/place.h"

#include <algorithm>

#include "schema/validate/cel_shapes.h"
#include "schema/validate/cel_validation.h"
#include "schema/validate/validate.h"

namespace crdsync::schema {
namespace {

const Json& unconstrained() {
  static const Json schema = {{"nullable", true}};
  return schema;
}

const Json& impliedResourceField(std::string_view key) {
  static const Json object = {{"type", "object"}};
  static const Json text = {{"type", "string"}};
  return key == "metadata" ? object : text;
}

bool inspectsContent(const Json& schema) {
  const auto keywords = {"maxProperties", "enum", "allOf", "anyOf", "oneOf", "not"};
  return stringAt(schema, "x-kubernetes-list-type") == "set" ||
         std::ranges::any_of(keywords, [&](const char* keyword) { return schema.contains(keyword); });
}

}  // namespace

Place::Place(const Json& schema, Unknown inherited, bool isInspected)
    : schema_(&schema),
      unknown_(inherited == Unknown::Pruned && isTrueAt(schema, "x-kubernetes-preserve-unknown-fields")
                   ? Unknown::KeptHere
                   : inherited),
      isResource_(isTrueAt(schema, "x-kubernetes-embedded-resource")),
      isInspected_(isInspected) {}

Place Place::root(const Json& schema, Unknown unknown) {
  Place place(schema, unknown, false);
  place.isResource_ = true;
  return place;
}

bool Place::behavesLike(const Place& other) const {
  return unknown_ == other.unknown_ && *schema_ == *other.schema_;
}

std::optional<Place> Place::field(const std::string& key) const {
  const auto declared = properties().find(key);
  const bool isDeclared = declared != properties().end();
  if (isResource_ && isResourceField(key)) {
    return child(isDeclared ? declared->second : impliedResourceField(key), Unknown::KeptEverywhere);
  }
  return isDeclared ? child(declared->second, unknownInFields()) : otherKeys();
}

std::optional<Place> Place::otherKeys() const {
  const Json& values = member(*schema_, "additionalProperties");
  if (values.is_object()) return child(values, unknownInFields());
  if (values == true) return child(unconstrained(), unknownInFields());
  if (values == false || !keepsUnknown()) return std::nullopt;
  return child(unconstrained(), Unknown::KeptEverywhere);
}

Place Place::items() const {
  const Json& items = member(*schema_, "items");
  if (items.is_object()) return child(items, unknown_);
  return child(unconstrained(), keepsUnknown() ? Unknown::KeptEverywhere : Unknown::Pruned);
}

bool Place::defaultCouldFail() const {
  Json value = member(*schema_, "default");
  if (value.is_null()) return false;
  if (isInspected_) return true;
  // The server checks a default as it is written, without the defaults of its own fields.
  Patterns patterns;
  Node node(*schema_, patterns);
  prepareCelRules(node);
  coerce(value, node, unknown_);
  // An object that is stored in another version gets the default only when it is written.
  return !validate(value, node).empty() || !validateCelRules(value, &value, node, {}).empty() ||
         !validateCelRules(value, nullptr, node, {}).empty();
}

Place Place::child(const Json& schema, Unknown inherited) const {
  return {schema, inherited, isInspected_ || inspectsContent(*schema_)};
}

Unknown Place::unknownInFields() const { return unknown_ == Unknown::KeptHere ? Unknown::Pruned : unknown_; }

}  // namespace crdsync::schema
