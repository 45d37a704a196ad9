#include "schema/validate/cel_shapes.h"

#include <algorithm>
#include <map>

#include "cel/json/shape.h"

namespace crdsync::schema {
namespace {

using cel::Scalar;

cel::ShapePtr shapeOf(Node& node);

Scalar scalarOfString(const std::string& format) {
  if (format == "byte") return Scalar::Bytes;
  if (format == "duration") return Scalar::Duration;
  if (format == "date") return Scalar::Date;
  return format == "date-time" ? Scalar::DateTime : Scalar::String;
}

bool declaresString(const Node* node, std::string_view key) {
  const Node* field = node == nullptr ? nullptr : node->property(key);
  return field != nullptr && field->types.name() == "string";
}

/// A rule sees these four fields of any resource. Declarations count only if they cover all four.
void addResourceFields(const Node& resource, cel::FieldShapes& fields) {
  const Node* metadata = resource.property("metadata");
  if (declaresString(&resource, "apiVersion") && declaresString(&resource, "kind") &&
      declaresString(metadata, "name") && declaresString(metadata, "generateName"))
    return;
  const cel::ShapePtr text = cel::scalarShape(Scalar::String);
  fields["apiVersion"] = fields["kind"] = text;
  fields["metadata"] = cel::objectShape({{"name", text}, {"generateName", text}});
}

cel::ShapePtr shapeOfObject(Node& node) {
  if (node.mapValues && !node.isResource) return cel::mapShape(shapeOf(*node.mapValues));
  cel::FieldShapes fields;
  for (const auto& [key, field] : node.properties) fields.emplace(key, shapeOf(*field));
  if (node.isResource) addResourceFields(node, fields);
  return cel::objectShape(std::move(fields));
}

cel::ShapePtr shapeOfList(Node& node) {
  cel::ShapePtr items = node.items ? shapeOf(*node.items) : cel::untypedShape();
  if (node.isSet) return cel::setShape(std::move(items));
  return node.listKeys.empty() ? cel::listShape(std::move(items))
                               : cel::keyedListShape(std::move(items), node.listKeys);
}

cel::ShapePtr shapeOfValue(Node& node) {
  static const std::map<std::string, Scalar> scalars = {{"boolean", Scalar::Boolean},
                                                        {"integer", Scalar::Integer},
                                                        {"number", Scalar::Number},
                                                        {"int-or-string", Scalar::IntOrString}};
  const std::string type = node.types.name();
  if (type == "object") return shapeOfObject(node);
  if (type == "array") return shapeOfList(node);
  if (type == "string") return cel::scalarShape(scalarOfString(node.formatName));
  return scalars.contains(type) ? cel::scalarShape(scalars.at(type)) : cel::untypedShape();
}

cel::ShapePtr shapeOf(Node& node) {
  if (!node.shape) node.shape = node.nullable ? cel::nullableShape(shapeOfValue(node)) : shapeOfValue(node);
  return node.shape;
}

bool hasCelType(const Node& node) {
  if (node.types.isAny()) return false;
  if (node.types.admitsArrays()) return node.items && hasCelType(*node.items);
  return !node.mapValues || hasCelType(*node.mapValues);
}

}  // namespace

void prepareCelRules(Node& root) {
  if (!root.leadsToCelRules) return;
  // The rules under allOf see the shapes of the schema around them.
  if (!root.celRules.empty() || std::ranges::any_of(root.allOf, &Node::leadsToCelRules)) shapeOf(root);
  for (const auto& [key, field] : root.properties) {
    field->leadsToCelRules = field->leadsToCelRules && hasCelType(*field);
    prepareCelRules(*field);
  }
  if (root.items) prepareCelRules(*root.items);
  if (root.mapValues) prepareCelRules(*root.mapValues);
}

}  // namespace crdsync::schema
