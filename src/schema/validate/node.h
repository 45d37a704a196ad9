#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/field_path.h"
#include "core/json.h"
#include "schema/validate/formats.h"
#include "schema/validate/pattern.h"
#include "schema/validate/types.h"

namespace crdsync::schema {

struct Limits {
  std::optional<double> least;
  std::optional<double> most;
};

struct CelRule {
  std::shared_ptr<const CelExpression> expression;
  std::string message;  ///< The static one, since a messageExpression may show values. May be empty.
};

/// A schema read once, to be applied to many objects. A keyword of the wrong JSON type counts as absent.
struct Node {
  Node(const Json& schema, Patterns& patterns, ServerVersion server = {});

  /// The schema that the server gives the metadata of every resource, embedded or not.
  static const Node& objectMeta();

  /// The declared field, or null.
  [[nodiscard]] const Node* property(std::string_view key) const;
  /// The declared field, else the schema of map values, else null.
  [[nodiscard]] const Node* field(std::string_view key) const;

  /// The schema one step down, or null.
  [[nodiscard]] const Node* child(const FieldPath::Step& step) const;
  /// The schema at the end of the path, or null.
  [[nodiscard]] const Node* descendant(const FieldPath& path) const;
  /// Of a set or a keyed list: the index of the item in `list` that stands for `item`, if there is one.
  [[nodiscard]] std::optional<std::size_t> indexOfItem(const Json& list, const Json& item) const;
  /// Whether server-side apply gives the value one owner, and replaces it as a whole.
  [[nodiscard]] bool mergesAsAWhole(const Json& value) const {
    return value.is_array() ? !isSet && listKeys.empty() : !value.is_object() || isAtomicMap;
  }

  Types types;
  bool nullable;
  bool preservesUnknown;
  bool isResource;  ///< Has apiVersion, kind and metadata, declared or not.
  Json defaultValue;
  std::vector<Json> allowedValues;

  Limits range;
  bool excludesLeast;
  bool excludesMost;
  std::optional<double> multipleOf;

  Limits length;
  std::shared_ptr<const Pattern> pattern;
  std::string formatName;
  FormatCheck format;
  std::optional<std::pair<double, double>> formatBounds;

  Limits itemCount;
  std::unique_ptr<Node> items;
  bool isSet;
  std::vector<std::string> listKeys;

  Limits fieldCount;
  std::map<std::string, std::unique_ptr<Node>, std::less<>> properties;
  std::vector<std::string> defaulted;  ///< The properties that have a default.
  std::vector<std::string> required;
  std::unique_ptr<Node> mapValues;
  bool isMap;  ///< Has additionalProperties, which spares unknown keys from pruning even if it is false.
  bool forbidsUnknown;
  bool isAtomicMap;

  std::vector<Node> allOf;
  std::vector<Node> anyOf;
  std::vector<Node> oneOf;
  std::unique_ptr<Node> negated;

  std::vector<CelRule> celRules;
  bool leadsToCelRules = false;             ///< It has some, or a schema below it has.
  std::shared_ptr<const cel::Shape> shape;  ///< How rules see its values. prepareCelRules sets it.
};

inline bool isResourceField(std::string_view key) {
  return key == "apiVersion" || key == "kind" || key == "metadata";
}

std::optional<double> numberAt(const Json& schema, std::string_view keyword);

}  // namespace crdsync::schema
