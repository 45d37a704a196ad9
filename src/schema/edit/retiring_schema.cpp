#include "schema/edit/retiring_schema.h"

#include <algorithm>
#include <string>
#include <utility>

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
    if (schema == nullptr) {
      Json& parent = *partAt(root, here.parent());
      const bool isMap = here.steps().back() == FieldPath::Step(FieldPath::Any::Key);
      if (!isTrueAt(parent, kPreserves) || parent.contains("additionalProperties") ||
          (isMap && parent.contains("properties")))
        return;
      schema = isMap ? &parent["additionalProperties"] : &parent["properties"][std::string(here.lastKey())];
      *schema = anyValue();
    }
    dropDefaultsOfOtherTypes(root, here, types);
    takeType(*schema, storage);
  }
  for (const auto& [key, field] : membersOf(member(storage, "properties")))
    takeTypes(root, storageRoot, here / key, accepted);
  for (const FieldPath::Any any : {FieldPath::Any::Key, FieldPath::Any::Item})
    takeTypes(root, storageRoot, here / any, accepted);
}

}  // namespace

void refuseWhatIsNotStored(Json& schema, const Json& storage, const AcceptedPaths& accepted) {
  takeTypes(schema, storage, {}, accepted);
  for (const FieldPath& field : fieldsLackingIn(storage, schema)) {
    if (!accepted.contains(field.text())) fence(schema, field, Fence::WhileRetiring);
  }
}

}  // namespace crdsync::schema
