#include "schema/edit/retiring_schema.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/object.h"
#include "schema/edit/fences.h"
#include "schema/validate/types.h"

namespace crdsync::schema {
namespace {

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
  Json typed = Json::object();
  if (type == "object") {
    typed[kPreserves] = true;
    for (const char* keyword : {"properties", "additionalProperties"}) {
      if (schema.contains(keyword)) typed[keyword] = schema[keyword];
    }
  }
  if (type == "array") typed["items"] = schema.value("items", anyValue());
  for (const char* keyword : {"type", "x-kubernetes-int-or-string"}) {
    if (storage.contains(keyword)) typed[keyword] = storage[keyword];
  }
  for (const char* keyword : {"default", "nullable"}) {
    if (schema.contains(keyword)) typed[keyword] = schema[keyword];
  }
  schema = std::move(typed);
}

/// Declares a field that its parent keeps undeclared, to the same effect. Null if there is no such field.
Json* declareUnknown(Json& root, const FieldPath& field) {
  Json& parent = *partAt(root, field.parent());
  const FieldPath::Step& step = field.steps().back();
  if (!isTrueAt(parent, kPreserves)) return nullptr;
  const Types types = Types::admittedBy(parent);
  if (step == FieldPath::Step(FieldPath::Any::Item))
    return types.admitsArrays() ? &(parent["items"] = anyValue()) : nullptr;
  if (!types.admitsObjects() || parent.contains("additionalProperties")) return nullptr;
  if (step != FieldPath::Step(FieldPath::Any::Key))
    return &(parent["properties"][std::string(field.lastKey())] = anyValue());
  const bool canBeAMap =
      !parent.contains("properties") && !field.parent().isRoot() && !isTrueAt(parent, kEmbedded);
  return canBeAMap ? &(parent["additionalProperties"] = anyValue()) : nullptr;
}

/// The storage version empties an object where it declares another type. So wherever the retiring version
/// takes any value, as widening leaves it where the two disagree, it now takes only that type.
void takeTypes(Json& root, const Json& storageRoot, const FieldPath& here, const AcceptedPaths& accepted) {
  const Json& storage = schemaAt(storageRoot, here);
  const Types types = Types::admittedBy(storage);
  if (types.isAny() || isKeptByTheServer(storageRoot, here)) return;
  Json* schema = partAt(root, here);
  if (schema == nullptr || Types::admittedBy(*schema).isAny()) {
    // To accept that an object loses its unknown fields says nothing about the types of the others.
    if (accepted.contains(here.text()) && (schema != nullptr || !types.admitsObjects())) return;
    // The server wants an object in a set to be atomic, which would change who owns what.
    if (stringAt(schemaAt(root, here.parent()), "x-kubernetes-list-type") == "set" && !isScalar(storage))
      return;
    if (schema == nullptr) schema = declareUnknown(root, here);
    if (schema == nullptr) return;
    dropDefaultsOfOtherTypes(root, here, types);
    takeType(*schema, storage);
  }
  for (const auto& [key, field] : membersOf(member(storage, "properties")))
    takeTypes(root, storageRoot, here / key, accepted);
  for (const FieldPath::Any any : {FieldPath::Any::Key, FieldPath::Any::Item})
    takeTypes(root, storageRoot, here / any, accepted);
}

/// The server allows no null as an item of a set or a keyed list, or as one of its keys.
bool isInKeyedList(const Json& root, const FieldPath& field) {
  const std::string& type = stringAt(schemaAt(root, field.parent()), "x-kubernetes-list-type");
  return type == "set" || type == "map" ||
         contains(stringsOf(member(schemaAt(root, field.parent().parent()), "x-kubernetes-list-map-keys")),
                  std::string(field.lastKey()));
}

void guardNulls(Json& root, Json& storageRoot, const FieldPath& here, const AcceptedPaths& accepted) {
  Json* storage = partAt(storageRoot, here);
  if (storage == nullptr || isKeptByTheServer(storageRoot, here) || isKeptByTheServer(root, here)) return;
  Json* schema = partAt(root, here);
  if (schema == nullptr && !admitsAnything(*storage)) schema = declareUnknown(root, here);
  if (schema == nullptr) return;
  // A null is in no enum.
  const bool takesNull = !here.isRoot() && isTrueAt(*schema, "nullable") && !schema->contains("enum");
  if (takesNull && !isTrueAt(*storage, "nullable") && !accepted.contains(here.text())) {
    // A list keeps a null item, unless it has a default for it.
    const bool isDropped = here.steps().back() != FieldPath::Step(FieldPath::Any::Item) ||
                           !member(*storage, "default").is_null();
    if (isDropped && !fenceNull(root, here) && !isInKeyedList(storageRoot, here))
      (*storage)["nullable"] = true;
  }
  for (const auto& [key, field] : membersOf(member(*storage, "properties")))
    guardNulls(root, storageRoot, here / key, accepted);
  for (const FieldPath::Any any : {FieldPath::Any::Key, FieldPath::Any::Item})
    guardNulls(root, storageRoot, here / any, accepted);
}

}  // namespace

void refuseOrStoreNulls(Json& schema, Json& storage, const AcceptedPaths& accepted) {
  guardNulls(schema, storage, {}, accepted);
}

bool losesADefault(const Json& schema, const Json& storage, const AcceptedPaths& accepted) {
  return std::ranges::any_of(fieldsLackingIn(storage, schema), [&](const FieldPath& field) {
    return !accepted.contains(field.text()) && !defaultsOf(schema, field).empty();
  });
}

void refuseWhatIsNotStored(Json& schema, const Json& storage, const AcceptedPaths& accepted) {
  takeTypes(schema, storage, {}, accepted);
  for (const FieldPath& field : fieldsLackingIn(storage, schema)) {
    if (!accepted.contains(field.text())) fence(schema, field, Fence::WhileRetiring);
  }
}

}  // namespace crdsync::schema
