#include "schema/edit/switching.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/object.h"
#include "schema/crd.h"
#include "schema/edit/fences.h"
#include "schema/edit/schema_edits.h"
#include "schema/edit/versions.h"
#include "schema/validate/types.h"

namespace crdsync::schema {
namespace {

using Accepted = std::set<std::string>;

const Json& anything() {
  static const Json schema = {{kPreserves, true}, {"nullable", true}};
  return schema;
}

bool isScalar(const Json& schema) {
  const Types types = Types::admittedBy(schema);
  return !types.admitsObjects() && !types.admitsArrays();
}

void dropCelRules(Json& schema) {
  schema.erase("x-kubernetes-validations");
  for (const FieldPath::Any any : {FieldPath::Any::Key, FieldPath::Any::Item}) {
    if (Json* part = partAt(schema, {any})) dropCelRules(*part);
  }
  for (const auto& [key, field] : membersOf(member(schema, "properties")))
    dropCelRules(schema["properties"][key]);
}

/// No live object reads a default that gives the field another type, or the change would be held.
void dropDefaultsOfOtherTypes(Json& root, const FieldPath& field, Types types) {
  for (FieldPath above = field; !above.isRoot(); above = above.parent()) {
    const Json& filled = member(schemaAt(root, above), "default");
    const auto isOfOtherType = [&](const FieldPath& location) {
      const Json& value = *valueAt(filled, location);
      return !value.is_null() && !types.includes(Types::of(value));
    };
    if (std::ranges::any_of(locationsIn(filled, field.below(above)), isOfOtherType))
      partAt(root, above)->erase("default");
  }
}

/// Gives a schema that has no type that of `storage`. It goes on keeping all that lies inside a value.
void takeType(Json& schema, const Json& storage) {
  const std::string& type = stringAt(storage, "type");
  Json typed = {{"nullable", true}};
  if (type == "object") {
    typed[kPreserves] = true;
    for (const char* keyword : {"properties", "additionalProperties"}) {
      if (schema.contains(keyword)) typed[keyword] = schema[keyword];
    }
  }
  if (type == "array") typed["items"] = schema.value("items", anything());
  for (const char* keyword : {"type", "x-kubernetes-int-or-string"}) {
    if (storage.contains(keyword)) typed[keyword] = storage[keyword];
  }
  if (schema.contains("default")) typed["default"] = schema["default"];
  schema = std::move(typed);
}

/// The storage version empties an object where it declares another type. So wherever the retiring version
/// takes any value, as widening leaves it where the two disagree, it now takes only that type.
void takeTypes(Json& root, const Json& storageRoot, const FieldPath& here, const Accepted& accepted) {
  const Json& storage = schemaAt(storageRoot, here);
  const Types types = Types::admittedBy(storage);
  if (types.isAny() || isKeptByTheServer(storageRoot, here)) return;
  Json* schema = partAt(root, here);
  if (schema == nullptr || Types::admittedBy(*schema).isAny()) {
    if (accepted.contains(here.text())) return;
    if (schema == nullptr) {
      Json& parent = *partAt(root, here.parent());
      const bool isMap = here.steps().back() == FieldPath::Step(FieldPath::Any::Key);
      if (!isTrueAt(parent, kPreserves) || parent.contains("additionalProperties") ||
          (isMap && parent.contains("properties")))
        return;
      schema = isMap ? &parent["additionalProperties"] : &parent["properties"][std::string(here.lastKey())];
      *schema = anything();
    }
    dropDefaultsOfOtherTypes(root, here, types);
    takeType(*schema, storage);
  }
  for (const auto& [key, field] : membersOf(member(storage, "properties")))
    takeTypes(root, storageRoot, here / key, accepted);
  for (const FieldPath::Any any : {FieldPath::Any::Key, FieldPath::Any::Item})
    takeTypes(root, storageRoot, here / any, accepted);
}

void refuseWhatIsNotStored(Json& schema, const Json& storage, const Accepted& accepted) {
  takeTypes(schema, storage, {}, accepted);
  for (const FieldPath& field : fieldsLackingIn(storage, schema)) {
    if (!accepted.contains(field.text())) fence(schema, field, Fence::WhileRetiring);
  }
}

/// No fence can refuse a key that the schema does not declare, or one that a webhook will rename. So the
/// storage version goes on storing those, with its validation and its defaults as they are.
struct Storing {
  const Accepted& accepted;
  bool byWebhook;
  bool readsDefaults;          ///< Objects show the defaults of the earlier schema already.
  std::vector<Json> retiring;  ///< The schemas of the versions that are still served.

  [[nodiscard]] bool arrivesUnfenced(const FieldPath& field) const {
    return byWebhook || std::ranges::any_of(retiring, [&](const Json& schema) {
             FieldPath declared = field;
             while (!declared.isRoot() && schemaAt(schema, declared).is_null()) declared = declared.parent();
             return declared != field && isTrueAt(schemaAt(schema, declared), kPreserves);
           });
  }

  void keep(Json& schema, const Json& before, const FieldPath& here, bool inheritsUnknown = false) const {
    if (before.is_null() || isScalar(schema) || schema == before) return;
    static const Json nothing;
    const bool keptUnknown =
        (inheritsUnknown || isTrueAt(before, kPreserves)) && !accepted.contains(here.text());
    const Json& undeclared = keptUnknown ? anything() : nothing;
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
      keep(schema["properties"]["metadata"], anything(), here / "metadata");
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
      // As an unknown field it would be judged under another path, and its default would pass for a value.
      const bool stays =
          takesUnknown || (arrivesUnfenced(here / key) && !accepted.contains((here / key).text()));
      if (!stays || !isPruned(key) || !schemaAt(schema, {key}).is_null()) continue;
      Json& kept = schema["properties"][key] = old;
      dropCelRules(kept);  // Their cost was estimated from the limits of the old schema above them.
      if (!readsDefaults) kept.erase("default");
    }
    if (takesUnknown) schema[kPreserves] = true;
  }
};

}  // namespace

Json withRetiringVersions(Json proposed, const Json& live, const Accepted& accepted) {
  const Crd now = Crd::outline(live);
  const Crd next = Crd::outline(proposed);
  if (!next.convertsByWebhook && now.convertsByWebhook)
    proposed["spec"]["conversion"] = at(live, "spec", "conversion");
  const bool byWebhook = next.convertsByWebhook || now.convertsByWebhook;
  const Json storage = schemaNamed(proposed, next.storageVersion());
  const bool prunes = !isTrueAt(proposed, "spec", "preserveUnknownFields");
  Json crd = withRetiredVersions(std::move(proposed), live);
  if (storage.is_null()) return crd;

  Storing storing{accepted, byWebhook, !byWebhook || contains(now.storedVersions, next.storageVersion())};
  for (Json& version : crd["spec"]["versions"]) {
    const std::string name = stringAt(version, "name");
    if (next.find(name) != nullptr) continue;
    version["served"] = now.serves(name);
    removeFences(schemaOf(version), Fence::WhileRetiring);
    // Until its clients have moved on, their writes must not erase what only the new version has.
    if (!byWebhook) keepValuesOf(schemaOf(version), storage);
    if (prunes && now.serves(name)) {
      if (!byWebhook) refuseWhatIsNotStored(schemaOf(version), storage, accepted);
      storing.retiring.push_back(schemaOf(version));
    }
    dropUntypedSelectors(version);
  }
  // A webhook hands over the shape of the new storage version.
  const Json& before = schemaNamed(live, byWebhook ? next.storageVersion() : now.storageVersion());
  for (Json& version : crd["spec"]["versions"]) {
    if (!storing.retiring.empty() && isTrueAt(version, "storage"))
      storing.keep(schemaOf(version), before, {});
  }
  return crd;
}

}  // namespace crdsync::schema
