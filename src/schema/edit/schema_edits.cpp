#include "schema/edit/schema_edits.h"

#include <algorithm>
#include <string>
#include <vector>

#include "core/object.h"
#include "schema/validate/node.h"

namespace crdsync::schema {
namespace {

/// Null if the schema has no such part.
template <class Schema>
Schema* childOf(Schema& schema, const FieldPath::Step& step) {
  const auto find = [](Schema& parent, const std::string& key) -> Schema* {
    return member(parent, key).is_object() ? &parent[key] : nullptr;
  };
  const auto* key = std::get_if<std::string>(&step);
  if (key == nullptr)
    return find(schema, step == FieldPath::Step(FieldPath::Any::Key) ? "additionalProperties" : "items");
  Schema* properties = find(schema, "properties");
  return properties == nullptr ? nullptr : find(*properties, *key);
}

template <class Schema>
Schema* descend(Schema& schema, const FieldPath& path) {
  Schema* node = &schema;
  for (const FieldPath::Step& step : path.steps()) {
    if (node != nullptr) node = childOf(*node, step);
  }
  return node;
}

void makeAnything(Json& schema) {
  Json anything = anyValue();
  if (schema.contains("default")) anything["default"] = schema["default"];
  schema = std::move(anything);
}

/// Whether the two treat undeclared keys in ways that one schema can't combine.
bool prunesOtherwise(const Json& schema, const Json& other) {
  const Json& ours = member(schema, "additionalProperties");
  const Json& theirs = member(other, "additionalProperties");
  if (isTrueAt(schema, kEmbedded) != isTrueAt(other, kEmbedded)) return true;
  if (ours.is_null()) return !theirs.is_null();
  if (ours.is_boolean()) return ours != theirs || member(schema, "properties") != member(other, "properties");
  return theirs.is_boolean() || other.contains("properties") ||
         (theirs.is_null() && isTrueAt(other, kPreserves));
}

/// A scalar that keeps a type can go on being the key of a list, or the item of a set.
bool takeWiderType(Json& schema, const Json& other) {
  const Types ours = Types::admittedBy(schema);
  const Types theirs = Types::admittedBy(other);
  if (ours == theirs || theirs.isAny() || !theirs.includes(ours)) return false;
  schema.erase("format");  // That of an integer would refuse the values of the wider type.
  for (const char* keyword : {"type", "x-kubernetes-int-or-string"}) {
    schema.erase(keyword);
    if (other.contains(keyword)) schema[keyword] = other[keyword];
  }
  return true;
}

/// Each function returns whether a type changed at or below its schema. CEL rules above that may not compile.
class Widening {
 public:
  explicit Widening(bool loosens) : loosens_(loosens) {}

  bool widen(Json& schema, const Json& other, bool isResource,
             const std::vector<std::string>& listKeys = {}) const {
    if (schema == other || admitsAnything(schema)) return false;
    const bool tookType = takeWiderType(schema, other);
    // A resource is an object, whether or not its schema says so.
    if (!isResource &&
        (!Types::admittedBy(schema).includes(Types::admittedBy(other)) || prunesOtherwise(schema, other))) {
      makeAnything(schema);
      return true;
    }
    bool retyped = tookType;
    retyped |= widenFields(schema, other, isResource || isTrueAt(schema, kEmbedded));
    if (Json* values = childOf(schema, FieldPath::Any::Key);
        values != nullptr && other.contains("additionalProperties"))
      retyped |= widen(*values, member(other, "additionalProperties"), false);
    if (Json* items = childOf(schema, FieldPath::Any::Item); items != nullptr && other.contains("items")) {
      const std::vector<std::string> keys = stringsOf(member(schema, "x-kubernetes-list-map-keys"));
      retyped |= widen(*items, member(other, "items"), false, keys);
      // The server wants the items of a set, and the keys of a map, to have a type and not be null.
      const bool lostKey = std::ranges::any_of(
          keys, [&](const std::string& key) { return isTrueAt(*items, "properties", key, "nullable"); });
      if (lostKey || (isTrueAt(*items, "nullable") &&
                      (!keys.empty() || stringAt(schema, "x-kubernetes-list-type") == "set"))) {
        makeAnything(schema);
        return true;
      }
    }
    if (isTrueAt(other, "nullable")) schema["nullable"] = true;
    if (loosens_) {
      retyped |= member(schema, "format") != member(other, "format") && schema.contains("format");
      loosenKeywords(schema, other, listKeys);
      keepCommonRules(schema, other);
    }
    if (retyped) schema.erase(kCelRules);
    return retyped;
  }

 private:
  bool widenFields(Json& schema, const Json& other, bool isResource) const {
    bool retyped = false;
    const bool keptUnknown = isTrueAt(schema, kPreserves);
    for (const auto& [key, theirs] : membersOf(member(other, "properties"))) {
      Json* ours = childOf(schema, key);
      if (isResource && isResourceField(key)) {
        if (ours != nullptr && loosens_ && *ours != theirs) *ours = {{"type", member(*ours, "type")}};
      } else if (ours != nullptr) {
        retyped |= widen(*ours, theirs, false);
      } else if (!keptUnknown && !schema.contains("additionalProperties")) {
        (schema["properties"][key] = theirs).erase("default");
      }
    }
    if (!isTrueAt(other, kPreserves)) return retyped;
    schema[kPreserves] = true;
    for (const auto& [key, ours] : membersOf(member(schema, "properties"))) {
      if (member(other, "properties").contains(key) || (isResource && isResourceField(key))) continue;
      makeAnything(schema["properties"][key]);
      retyped = true;
    }
    return retyped;
  }

  static void loosenKeywords(Json& schema, const Json& other, const std::vector<std::string>& listKeys) {
    for (const char* keyword : {"multipleOf", "pattern", "format", "allOf", "anyOf", "oneOf", "not",
                                "exclusiveMinimum", "exclusiveMaximum"}) {
      if (member(schema, keyword) != member(other, keyword)) schema.erase(keyword);
    }
    // The cost of a CEL rule is estimated from these, so they stay as tight as they can.
    for (const std::string keyword : {"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems",
                                      "minProperties", "maxProperties", "enum"}) {
      if (!other.contains(keyword)) schema.erase(keyword);
      if (!schema.contains(keyword)) continue;
      Json& ours = schema[keyword];
      const Json& theirs = member(other, keyword);
      if (keyword != "enum")
        ours = Json(keyword.starts_with("max") ? std::max(ours, theirs) : std::min(ours, theirs));
      for (const Json& value : elementsOf(theirs)) {
        if (ours.is_array() && !contains(ours, value)) ours.push_back(value);
      }
    }
    if (!member(schema, "required").is_array()) return;
    std::erase_if(schema["required"].get_ref<Json::array_t&>(), [&](const Json& key) {
      const bool filledOnlyThere = at(other, "properties", asString(key)).contains("default") &&
                                   !at(schema, "properties", asString(key)).contains("default");
      return (filledOnlyThere || !contains(elementsOf(member(other, "required")), key)) &&
             !contains(listKeys, asString(key));
    });
  }

  static void keepCommonRules(Json& schema, const Json& other) {
    Json rules = Json::array();
    for (const Json& rule : elementsOf(member(other, kCelRules))) {
      const auto isSame = [&](const Json& ours) { return expressionOf(ours) == expressionOf(rule); };
      if (std::ranges::any_of(elementsOf(member(schema, kCelRules)), isSame)) rules.push_back(rule);
    }
    schema.erase(kCelRules);
    if (!rules.empty()) schema[kCelRules] = std::move(rules);
  }

  bool loosens_;
};

}  // namespace

const Json& schemaAt(const Json& schema, const FieldPath& path) {
  static const Json none;
  const Json* node = descend(schema, path);
  return node == nullptr ? none : *node;
}

Json* partAt(Json& schema, const FieldPath& path) { return descend(schema, path); }

bool isKeptByTheServer(const Json& schema, const FieldPath& path) {
  return isResourceField(path.lastKey()) &&
         (path.parent().isRoot() || isTrueAt(schemaAt(schema, path.parent()), kEmbedded));
}

void keepValuesOf(Json& schema, const Json& other) { Widening(false).widen(schema, other, true); }
void admitValuesOf(Json& schema, const Json& other) { Widening(true).widen(schema, other, true); }

const Json& anyValue() {
  static const Json schema = {{kPreserves, true}, {"nullable", true}};
  return schema;
}

bool isScalar(const Json& schema) {
  const Types types = Types::admittedBy(schema);
  return !types.admitsObjects() && !types.admitsArrays();
}

bool admitsAnything(const Json& schema) {
  return isTrueAt(schema, kPreserves) && isTrueAt(schema, "nullable") &&
         schema.size() == (schema.contains("default") ? 3 : 2);
}

bool addOpenField(Json& schema, const FieldPath& path) {
  Json* parent = descend(schema, path.parent());
  if (parent == nullptr || descend(schema, path) != nullptr || stringAt(*parent, "type") != "object" ||
      isTrueAt(*parent, kPreserves))
    return false;
  const bool isMap = path.lastKey().empty();
  if (parent->contains("additionalProperties") || (isMap && parent->contains("properties"))) return false;
  makeAnything(isMap ? (*parent)["additionalProperties"]
                     : (*parent)["properties"][std::string(path.lastKey())]);
  return true;
}

void removeOpenFields(Json& schema, const std::vector<std::string>& paths, const FieldPath& here) {
  const auto goes = [&](const FieldPath::Step& step) {
    Json* child = childOf(schema, step);
    if (child == nullptr) return false;
    removeOpenFields(*child, paths, here / step);
    return admitsAnything(*child) && contains(paths, (here / step).text());
  };
  goes(FieldPath::Any::Item);
  if (goes(FieldPath::Any::Key)) schema.erase("additionalProperties");
  if (!member(schema, "properties").is_object()) return;
  std::erase_if(schema["properties"].get_ref<Json::object_t&>(),
                [&](const auto& field) { return goes(field.first); });
}

}  // namespace crdsync::schema
