#include "schema/validate/node.h"

#include <algorithm>

#include "schema/numbers.h"

namespace crdsync::schema {
namespace {

std::unique_ptr<Node> nodeAt(const Json& schema, std::string_view keyword, Patterns& patterns,
                             ServerVersion server) {
  const Json& child = member(schema, keyword);
  return child.is_object() ? std::make_unique<Node>(child, patterns, server) : nullptr;
}

std::vector<Node> nodesAt(const Json& schema, std::string_view keyword, Patterns& patterns,
                          ServerVersion server) {
  std::vector<Node> nodes;
  for (const Json& branch : elementsOf(member(schema, keyword))) nodes.emplace_back(branch, patterns, server);
  return nodes;
}

std::vector<std::string> stringsAt(const Json& schema, std::string_view keyword) {
  std::vector<std::string> strings;
  for (const Json& element : elementsOf(member(schema, keyword))) strings.push_back(asString(element));
  return strings;
}

Json objectMetaSchema() {
  const Json text = {{"type", "string"}};
  const Json integer = {{"type", "integer"}};
  const Json textMap = {{"type", "object"}, {"additionalProperties", text}};
  const Json records = {{"type", "array"}, {"x-kubernetes-preserve-unknown-fields", true}};
  return {{"type", "object"},
          {"properties",
           {{"name", text},
            {"generateName", text},
            {"namespace", text},
            {"selfLink", text},
            {"uid", text},
            {"resourceVersion", text},
            {"generation", integer},
            {"creationTimestamp", text},
            {"deletionTimestamp", text},
            {"deletionGracePeriodSeconds", integer},
            {"labels", textMap},
            {"annotations", textMap},
            {"finalizers", {{"type", "array"}, {"items", text}}},
            {"ownerReferences", records},
            {"managedFields", records}}}};
}

}  // namespace

Node::Node(const Json& schema, Patterns& patterns, ServerVersion server)
    : types(Types::admittedBy(schema)),
      nullable(isTrueAt(schema, "nullable")),
      preservesUnknown(isTrueAt(schema, "x-kubernetes-preserve-unknown-fields")),
      isResource(isTrueAt(schema, "x-kubernetes-embedded-resource")),
      defaultValue(member(schema, "default")),
      allowedValues(elementsOf(member(schema, "enum"))),
      range{numberAt(schema, "minimum"), numberAt(schema, "maximum")},
      excludesLeast(isTrueAt(schema, "exclusiveMinimum")),
      excludesMost(isTrueAt(schema, "exclusiveMaximum")),
      multipleOf(numberAt(schema, "multipleOf")),
      length{numberAt(schema, "minLength"), numberAt(schema, "maxLength")},
      pattern(patterns.find(stringAt(schema, "pattern"))),
      formatName(stringAt(schema, "format")),
      format(formatCheck(formatName, server)),
      formatBounds(formatRange(formatName, server)),
      itemCount{numberAt(schema, "minItems"), numberAt(schema, "maxItems")},
      items(nodeAt(schema, "items", patterns, server)),
      isSet(stringAt(schema, "x-kubernetes-list-type") == "set"),
      fieldCount{numberAt(schema, "minProperties"), numberAt(schema, "maxProperties")},
      required(stringsAt(schema, "required")),
      mapValues(nodeAt(schema, "additionalProperties", patterns, server)),
      isMap(mapValues || member(schema, "additionalProperties").is_boolean()),
      forbidsUnknown(member(schema, "additionalProperties") == false),
      isAtomicMap(stringAt(schema, "x-kubernetes-map-type") == "atomic"),
      allOf(nodesAt(schema, "allOf", patterns, server)),
      anyOf(nodesAt(schema, "anyOf", patterns, server)),
      oneOf(nodesAt(schema, "oneOf", patterns, server)),
      negated(nodeAt(schema, "not", patterns, server)) {
  canonicalizeNumbers(defaultValue);
  std::ranges::for_each(allowedValues, canonicalizeNumbers);
  if (stringAt(schema, "x-kubernetes-list-type") == "map") {
    listKeys = stringsAt(schema, "x-kubernetes-list-map-keys");
  }
  for (const auto& [key, child] : membersOf(member(schema, "properties"))) {
    properties.emplace(key, std::make_unique<Node>(child, patterns, server));
    if (!member(child, "default").is_null()) defaulted.push_back(key);
  }
  for (const Json& rule : elementsOf(member(schema, kCelKeyword))) {
    if (const std::string text = expressionOf(rule); !text.empty())
      celRules.push_back(
          {patterns.findExpression(text, isTrueAt(rule, "optionalOldSelf")), stringAt(rule, "message")});
  }
  const auto leadsThere = [](const std::unique_ptr<Node>& child) { return child && child->leadsToCelRules; };
  leadsToCelRules =
      !celRules.empty() || leadsThere(items) || leadsThere(mapValues) ||
      std::ranges::any_of(properties, [&](const auto& field) { return leadsThere(field.second); }) ||
      std::ranges::any_of(allOf, &Node::leadsToCelRules);
}

const Node& Node::objectMeta() {
  static Patterns patterns;
  static const Node node(objectMetaSchema(), patterns);
  return node;
}

const Node* Node::property(std::string_view key) const {
  const auto found = properties.find(key);
  return found == properties.end() ? nullptr : found->second.get();
}

const Node* Node::child(const FieldPath::Step& step) const {
  if (const auto* key = std::get_if<std::string>(&step)) return field(*key);
  return step == FieldPath::Step(FieldPath::Any::Key) ? mapValues.get() : items.get();
}

const Node* Node::descendant(const FieldPath& path) const {
  const Node* node = this;
  for (const FieldPath::Step& step : path.steps()) node = node == nullptr ? nullptr : node->child(step);
  return node;
}

std::optional<std::size_t> Node::indexOfItem(const Json& list, const Json& item) const {
  for (std::size_t index = 0; const Json& other : elementsOf(list)) {
    const auto isShared = [&](const std::string& key) { return member(other, key) == member(item, key); };
    if (isSet ? other == item : std::ranges::all_of(listKeys, isShared)) return index;
    ++index;
  }
  return std::nullopt;
}

const Node* Node::field(std::string_view key) const {
  const Node* declared = property(key);
  return declared != nullptr ? declared : mapValues.get();
}

std::optional<double> numberAt(const Json& schema, std::string_view keyword) {
  const Json& value = member(schema, keyword);
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

}  // namespace crdsync::schema
