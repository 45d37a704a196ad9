#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/json.h"
#include "schema/validate/formats.h"
#include "schema/validate/types.h"

namespace re2 {
class RE2;
}

namespace crdsync::schema {

/// Compiles each distinct pattern once.
class Patterns {
 public:
  /// Null if `pattern` is empty or not valid RE2.
  std::shared_ptr<const re2::RE2> compile(const std::string& pattern);

 private:
  std::map<std::string, std::shared_ptr<const re2::RE2>> compiled_;
};

struct Limits {
  std::optional<double> least;
  std::optional<double> most;
};

/// A schema read once, to be applied to many objects. A keyword of the wrong JSON type counts as absent.
struct Node {
  Node(const Json& schema, Patterns& patterns);

  /// The schema that the server gives the metadata of every resource, embedded or not.
  static const Node& objectMeta();

  /// The declared field, or null.
  [[nodiscard]] const Node* property(std::string_view key) const;
  /// The declared field, else the schema of map values, else null.
  [[nodiscard]] const Node* field(std::string_view key) const;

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
  std::shared_ptr<const re2::RE2> pattern;
  std::string formatName;
  FormatCheck format;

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

  std::vector<Node> allOf;
  std::vector<Node> anyOf;
  std::vector<Node> oneOf;
  std::unique_ptr<Node> negated;
};

inline bool isResourceField(std::string_view key) {
  return key == "apiVersion" || key == "kind" || key == "metadata";
}

std::optional<double> numberAt(const Json& schema, std::string_view keyword);

}  // namespace crdsync::schema
