#include "schema/edit/storing_schema.h"

#include <algorithm>
#include <string>
#include <variant>

#include "core/object.h"
#include "schema/crd.h"

namespace crdsync::schema {
namespace {

void dropCelRules(Json& schema) {
  schema.erase(kCelRules);
  for (const FieldPath::Any any : {FieldPath::Any::Key, FieldPath::Any::Item}) {
    if (Json* part = partAt(schema, {any})) dropCelRules(*part);
  }
  for (const auto& [key, field] : membersOf(member(schema, "properties")))
    dropCelRules(schema["properties"][key]);
}

bool keepsUndeclared(const Json& schema, const FieldPath& field) {
  FieldPath declared = field;
  while (!declared.isRoot() && schemaAt(schema, declared).is_null()) declared = declared.parent();
  return declared != field && isTrueAt(schemaAt(schema, declared), kPreserves);
}

/// The schemas that `before` has for the values which `step` stands for in another schema.
std::vector<const Json*> counterparts(const Json& before, const FieldPath::Step& step) {
  std::vector<const Json*> found;
  if (const Json& same = schemaAt(before, {step}); !same.is_null()) return {&same};
  if (step == FieldPath::Step(FieldPath::Any::Key)) {
    for (const auto& [key, field] : membersOf(member(before, "properties"))) found.push_back(&field);
  }
  const Json& values = schemaAt(before, {FieldPath::Any::Key});
  if (std::holds_alternative<std::string>(step) && !values.is_null()) return {&values};
  if (isTrueAt(before, kPreserves)) found.push_back(&anyValue());
  return found;
}

/// Declares what the marker implies, for the sake of the CEL rules that read it, but prunes no metadata.
void spellOutEmbedding(Json& schema) {
  schema.erase(kEmbedded);
  if (schema.contains("additionalProperties")) return;
  const auto declare = [](Json& parent, const char* key, const char* type) -> Json& {
    Json& field = parent["properties"][key];
    if (field.is_null()) field = {{"type", type}};
    return field;
  };
  for (const char* key : {"apiVersion", "kind"}) {
    declare(schema, key, "string");
    if (!contains(elementsOf(member(schema, "required")), key)) schema["required"].push_back(key);
  }
  Json& metadata = declare(schema, "metadata", "object");
  if (metadata.contains("additionalProperties")) return;
  metadata[kPreserves] = true;
  // Programs send a creationTimestamp of null, and count on the server to drop it.
  for (const char* key : {"name", "generateName", "creationTimestamp"}) declare(metadata, key, "string");
  for (const char* key : {"labels", "annotations"}) {
    if (!metadata["properties"].contains(key))
      declare(metadata, key, "object")["additionalProperties"] = {{"type", "string"}};
  }
}

void unembed(Json& schema, const Json& before, const FieldPath& here, const AcceptedPaths& accepted) {
  if (schema == before) return;
  if (!here.isRoot() && isTrueAt(schema, kEmbedded) && !isTrueAt(before, kEmbedded) &&
      !counterparts(before, "metadata").empty() && !accepted.contains(here.text()))
    spellOutEmbedding(schema);
  std::vector<FieldPath::Step> steps = {FieldPath::Any::Key, FieldPath::Any::Item};
  for (const auto& [key, field] : membersOf(member(schema, "properties"))) steps.emplace_back(key);
  for (const FieldPath::Step& step : steps) {
    Json* part = partAt(schema, {step});
    if (part == nullptr) continue;
    for (const Json* old : counterparts(before, step)) unembed(*part, *old, here / step, accepted);
    // The items of a list that preserves unknown fields do so too.
    if (step == FieldPath::Step(FieldPath::Any::Item) && isTrueAt(before, kPreserves))
      unembed(*part, anyValue(), here / step, accepted);
  }
}

struct Storing {
  const std::vector<Json*>& retiring;
  const AcceptedPaths& accepted;

  [[nodiscard]] bool passesUnfenced(const FieldPath& field) const {
    return !accepted.contains(field.text()) && std::ranges::any_of(retiring, [&](const Json* version) {
      return keepsUndeclared(*version, field);
    });
  }

  void keep(Json& schema, const Json& before, const FieldPath& here, bool inheritsUnknown = false) const {
    if (before.is_null() || isScalar(schema) || schema == before) return;
    const bool keptUnknown =
        (inheritsUnknown || isTrueAt(before, kPreserves)) && !accepted.contains(here.text());
    static const Json nothing;
    const Json& undeclared = keptUnknown ? anyValue() : nothing;
    if (Json* items = partAt(schema, {FieldPath::Any::Item})) {
      const Json& old = schemaAt(before, {FieldPath::Any::Item});
      return keep(*items, old.is_null() ? undeclared : old, here / FieldPath::Any::Item, keptUnknown);
    }
    const Json& values = member(before, "additionalProperties");
    const Json& otherKeys = values.is_object() ? values : undeclared;
    if (Json* own = partAt(schema, {FieldPath::Any::Key})) {
      keep(*own, otherKeys, here / FieldPath::Any::Key);
      for (const auto& [key, old] : membersOf(member(before, "properties"))) keep(*own, old, here / key);
      return;
    }
    // This keeps any key, but nothing inside its value.
    if (member(schema, "additionalProperties") == true && !accepted.contains(here.text())) {
      schema.erase("additionalProperties");
      schema[kPreserves] = true;
    }
    const bool isUnembedded =
        isTrueAt(before, kEmbedded) && !isTrueAt(schema, kEmbedded) && !accepted.contains(here.text());
    if (isUnembedded && schema.contains("properties") && schema["properties"].contains("metadata"))
      keep(schema["properties"]["metadata"], anyValue(), here / "metadata");
    const bool takesUnknown = keptUnknown || isUnembedded ||
                              (!values.is_null() && !accepted.contains((here / FieldPath::Any::Key).text()));
    keepFields(schema, before, otherKeys, here, takesUnknown);
  }

  void keepFields(Json& schema, const Json& before, const Json& otherKeys, const FieldPath& here,
                  bool takesUnknown) const {
    const auto isPruned = [&](const std::string& key) {
      return !isResourceField(key) || !(here.isRoot() || isTrueAt(schema, kEmbedded));
    };
    for (const auto& [key, field] : membersOf(member(schema, "properties"))) {
      const Json& old = schemaAt(before, {key});
      if (isPruned(key)) keep(schema["properties"][key], old.is_null() ? otherKeys : old, here / key);
    }
    if (isTrueAt(schema, kPreserves) || schema.contains("additionalProperties")) return;
    for (const auto& [key, old] : membersOf(member(before, "properties"))) {
      if (!isPruned(key) || !schemaAt(schema, {key}).is_null()) continue;
      // As an unknown field it would be kept too, but judged under another path than its own.
      if (!takesUnknown && !passesUnfenced(here / key)) continue;
      Json& kept = schema["properties"][key] = old;
      dropCelRules(kept);  // Their cost was estimated from the limits of the old schema above them.
    }
    if (takesUnknown) schema[kPreserves] = true;
  }
};

}  // namespace

void keepForeignMetadata(Json& schema, const Json& oldStorage, const AcceptedPaths& accepted) {
  unembed(schema, oldStorage, {}, accepted);
}

void keepWhatPassesUnfenced(Json& schema, const Json& oldStorage, const std::vector<Json*>& retiring,
                            const AcceptedPaths& accepted) {
  Storing{retiring, accepted}.keep(schema, oldStorage, {});
}

}  // namespace crdsync::schema
