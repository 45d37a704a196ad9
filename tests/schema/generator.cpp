#include "generator.h"

#include "crds.h"
#include "schema/validate/coerce.h"
#include "schema/validate/validate.h"

namespace crdsync::test {
namespace {

constexpr const char* kPreserve = "x-kubernetes-preserve-unknown-fields";
constexpr const char* kEmbedded = "x-kubernetes-embedded-resource";
constexpr const char* kIntOrString = "x-kubernetes-int-or-string";
constexpr const char* kListType = "x-kubernetes-list-type";
constexpr const char* kListKeys = "x-kubernetes-list-map-keys";

void collectSchemas(Json& schema, std::vector<Json*>& found) {
  if (!schema.is_object()) return;
  found.push_back(&schema);
  for (const char* key : {"items", "additionalProperties"}) {
    if (schema.contains(key)) collectSchemas(schema[key], found);
  }
  if (!schema.contains("properties")) return;
  for (Json& child : schema["properties"]) collectSchemas(child, found);
}

bool isPlainScalar(const Json& schema) {
  const std::string& type = stringAt(schema, "type");
  return !type.empty() && type != "object" && type != "array" && !isTrueAt(schema, "nullable");
}

bool hasLegalListType(const Json& schema) {
  const Json& items = member(schema, "items");
  if (member(schema, kListType) == "set") return isPlainScalar(items);
  if (member(schema, kListType) != "map") return !schema.contains(kListKeys);
  const Json& required = member(items, "required");
  const Json& keys = member(schema, kListKeys);
  return !keys.empty() && !isTrueAt(items, "nullable") && std::ranges::all_of(keys, [&](const Json& key) {
    const Json& field = at(items, "properties", asString(key));
    return isPlainScalar(field) && (field.contains("default") || std::ranges::count(required, key) > 0);
  });
}

bool namesUndeclaredField(const Json& branch, const Json& schema) {
  if (branch.is_array()) {
    return std::ranges::any_of(branch, [&](const Json& each) { return namesUndeclaredField(each, schema); });
  }
  return std::ranges::any_of(membersOf(member(branch, "properties")), [&](const auto& field) {
    return at(schema, "properties", field.first).is_null();
  });
}

bool hasLegalDefault(const Json& schema) {
  schema::Patterns patterns;
  const schema::Node node(schema, patterns);
  const Json& written = member(schema, "default");
  Json coerced = written;
  return coerce(coerced, node, schema::Unknown::Pruned).empty() && validate(written, node).empty();
}

/// Takes out the combinations that the server refuses in a CRD.
Json legalized(Json root) {
  std::vector<Json*> schemas;
  collectSchemas(root, schemas);
  std::ranges::reverse(schemas);  // Whether a schema is legal depends on those inside it.
  for (Json* each : schemas) {
    Json& schema = *each;
    if (!schema.contains("type") && !schema.contains(kIntOrString)) schema[kPreserve] = true;
    if (member(schema, "properties").empty()) schema.erase("properties");
    if (schema.contains("properties") && member(schema, "additionalProperties") != true) {
      schema.erase("additionalProperties");
    }
    if (schema.contains("additionalProperties") ||
        (!schema.contains("properties") && !schema.contains(kPreserve))) {
      schema.erase(kEmbedded);
    }
    if (!hasLegalListType(schema)) {
      schema.erase(kListType);
      schema.erase(kListKeys);
    }
    for (const char* key : {"allOf", "anyOf", "oneOf", "not"}) {
      if (namesUndeclaredField(member(schema, key), schema)) schema.erase(key);
    }
    if (schema.contains("default") && !hasLegalDefault(schema)) schema.erase("default");
  }
  return root;
}

}  // namespace

std::string Generator::fieldName() { return {static_cast<char>('a' + below(4))}; }

Json Generator::scalarOf(const std::string& type) {
  static const Json pools = json(R"({
      'string': ['', 'a', 'ab', 'abc', 'äöü', 'b1', '12', '2024-02-29', '10.0.0.1', 'YQ==', '5m'],
      'integer': [-2, -1, 0, 1, 2, 2.0, 3, 4, 6, 3000000000],
      'number': [-1.5, -1, 0, 0.3, 0.5, 1, 2, 2.5, 3.0, 4],
      'boolean': [true, false]})");
  return pick(pools.at(type));
}

Json Generator::anyValue(int depth) {
  static const Json types = json("['string', 'integer', 'number', 'boolean']");
  if (chance(10)) return nullptr;
  if (depth == 0 || chance(60)) return scalarOf(asString(pick(types)));
  if (chance(40)) return Json::array({anyValue(depth - 1)});
  return {{fieldName(), anyValue(depth - 1)}, {fieldName(), anyValue(depth - 1)}};
}

Json Generator::objectFor(const Json& schema) {
  Json object = Json::object();
  for (const auto& [key, field] : membersOf(member(schema, "properties"))) {
    if (chance(80)) object[key] = valueFor(field);
  }
  if (const Json& values = member(schema, "additionalProperties"); values.is_object()) {
    for (std::size_t count = below(3); count > 0; --count) object[fieldName()] = valueFor(values);
  } else if (chance(schema.contains(kPreserve) || values == true ? 70 : 10)) {
    object.emplace(fieldName(), anyValue());
  }
  if (chance(schema.contains(kEmbedded) ? 90 : 3)) {
    static const Json headers = json(R"([
        {'apiVersion': 'v1', 'kind': 'Pod'},
        {'apiVersion': 'apps/v1', 'kind': 'Deployment', 'metadata': {'name': 'a', 'labels': {'a': 'b'}}},
        {'apiVersion': 'v1', 'kind': 'Pod', 'metadata': {'name': 'a', 'unknown': 1}},
        {'apiVersion': 'v1', 'kind': 'Pod', 'metadata': {'name': 1}},
        {'apiVersion': 'a/b/c', 'kind': 'Pod'}])");
    object.update(pick(headers));
  }
  return object;
}

Json Generator::valueFor(const Json& schema) {
  if (chance(isTrueAt(schema, "nullable") ? 30 : 2)) return nullptr;
  if (schema.contains("enum") && chance(80)) return pick(schema["enum"]);
  if (schema.contains(kIntOrString) && chance(95)) return scalarOf(chance(50) ? "integer" : "string");
  const std::string& type = stringAt(schema, "type");
  // The server takes a list for a string that has a format, though it can't apply to the object afterwards.
  if (type.empty() || (chance(2) && !schema.contains("format"))) return anyValue();
  if (type == "object") return objectFor(schema);
  if (type != "array") return scalarOf(type);
  Json items = Json::array();
  for (std::size_t count = below(4); count > 0; --count) items.push_back(valueFor(schema["items"]));
  return items;
}

Json Generator::constraintFor(const Json& schema) {
  static const Json pools = json(R"({
      'string': {'minLength': [0, 1, 2], 'maxLength': [2, 3, 8], 'pattern': ['^a', 'b', '^.{0,3}$', '^\\D*$'],
                 'format': ['date', 'ipv4', 'byte', 'duration', 'hostname', 'colour']},
      'integer': {'minimum': [-1, 0, 1, 0.5], 'maximum': [2, 3, 4, 2.5], 'multipleOf': [1, 2, 3, 4],
                  'exclusiveMinimum': [true], 'exclusiveMaximum': [true], 'format': ['int32', 'int64']},
      'number': {'minimum': [-1.5, 0, 0.5], 'maximum': [2, 2.5, 3], 'multipleOf': [0.1, 0.5, 1, 1.5, 2],
                 'exclusiveMinimum': [true], 'exclusiveMaximum': [true], 'format': ['float', 'double']},
      'array': {'minItems': [0, 1, 2], 'maxItems': [1, 2, 3]},
      'object': {'minProperties': [1, 2], 'maxProperties': [1, 2, 3], 'required': [['a'], ['b'], ['a', 'b']]},
      '': {'maxLength': [2, 3], 'maximum': [2, 3], 'pattern': ['^a']}})");
  const Json& pool = member(pools, stringAt(schema, "type"));
  if (pool.is_null() || chance(12)) {
    Json values = Json::array();
    for (std::size_t count = 2 + below(3); count > 0; --count) values.push_back(valueFor(schema));
    return {{"enum", values}};
  }
  const auto keyword = std::next(pool.begin(), static_cast<std::ptrdiff_t>(below(pool.size())));
  return {{keyword.key(), pick(*keyword)}};
}

Json Generator::branchFor(const Json& schema) {
  const std::string key = fieldName();
  const Json& field = at(schema, "properties", key);
  const bool isAboutField = field.is_object() && chance(50);
  const Json& subject = isAboutField ? field : schema;
  Json constraint = constraintFor(subject);
  // The server checks defaults, and nothing else, against a numeric format in a branch.
  if (member(subject, "type") != "string") constraint.erase("format");
  return isAboutField ? Json{{"properties", {{key, constraint}}}} : constraint;
}

void Generator::decorate(Json& schema) {
  static const Json junctors = json("['allOf', 'anyOf', 'oneOf']");
  const std::string type = stringAt(schema, "type");
  if (type == "array" && chance(50)) {
    schema[kListType] = member(schema["items"], "type") == "object" ? "map" : "set";
    if (schema[kListType] == "map") schema[kListKeys] = schema["items"].value("required", Json::array());
  } else if (type == "object" && chance(35)) {
    schema[chance(50) ? kPreserve : chance(70) ? kEmbedded : "additionalProperties"] = true;
  } else if (chance(15)) {
    schema["nullable"] = true;
  } else if (chance(25)) {
    schema["default"] = valueFor(schema);
  } else if (chance(15)) {
    schema[asString(pick(junctors))] = Json::array({branchFor(schema), branchFor(schema)});
  } else if (chance(5)) {
    schema["not"] = branchFor(schema);
  } else {
    schema.update(constraintFor(schema));
  }
}

Json Generator::objectSchema(int depth) {
  Json schema = {{"type", "object"}};
  for (std::size_t count = 1 + below(4); count > 0; --count)
    schema["properties"][fieldName()] = anySchema(depth - 1);
  if (chance(30)) schema["required"].push_back(schema["properties"].begin().key());
  return schema;
}

Json Generator::anySchema(int depth) {
  static const Json leaves =
      json(R"([{'type': 'string'}, {'type': 'string'}, {'type': 'integer'}, {'type': 'number'},
      {'type': 'boolean'}, {'x-kubernetes-int-or-string': true}, {'x-kubernetes-preserve-unknown-fields': true},
      {'type': 'object', 'x-kubernetes-preserve-unknown-fields': true}])");
  Json schema;
  if (depth <= 0 || chance(45)) {
    schema = pick(leaves);
  } else if (chance(40)) {
    schema = objectSchema(depth);
  } else if (chance(65)) {
    schema = {{"type", "array"}, {"items", chance(40) ? objectSchema(depth - 1) : anySchema(depth - 1)}};
  } else {
    schema = {{"type", "object"}, {"additionalProperties", anySchema(depth - 1)}};
  }
  while (chance(45)) decorate(schema);
  return schema;
}

Json Generator::objectSchema() {
  Json schema = objectSchema(3);
  if (chance(30)) decorate(schema);
  return legalized(schema);
}

void Generator::edit(Json& schema) {
  const std::string keyword =
      std::next(schema.begin(), static_cast<std::ptrdiff_t>(below(schema.size()))).key();
  if (keyword == "properties") {
    schema["properties"].erase(fieldName());
  } else if (keyword != "type" && keyword != "items" && chance(70)) {
    schema.erase(keyword);
  } else if (member(schema, "type") == "object" && chance(40)) {
    schema["properties"][fieldName()] = anySchema(1);
  } else if (chance(20)) {
    schema = anySchema(1);
  } else {
    decorate(schema);
  }
}

Json Generator::edited(Json schema) {
  const Json original = schema;
  while (schema == original || chance(35)) {
    std::vector<Json*> schemas;
    collectSchemas(schema, schemas);
    edit(*schemas[below(schemas.size())]);
    schema = legalized(schema);
  }
  return schema;
}

}  // namespace crdsync::test
