#pragma once

#include <optional>
#include <string>

#include "schema/validate/coerce.h"

namespace crdsync::schema {

/// A part of a schema, with what it inherits from the parts around it. It refers into the schema.
class Place {
 public:
  static Place root(const Json& schema, Unknown unknown);
  /// A schema under allOf, anyOf, oneOf or not, which validates but never prunes.
  static Place branch(const Json& schema) { return {schema, Unknown::KeptEverywhere, false}; }

  [[nodiscard]] const Json& schema() const { return *schema_; }
  [[nodiscard]] const Json::object_t& properties() const { return membersOf(member(*schema_, "properties")); }
  [[nodiscard]] bool isResource() const { return isResource_; }
  [[nodiscard]] bool isMap() const { return schema_->contains("additionalProperties"); }
  [[nodiscard]] bool keepsUnknown() const { return unknown_ != Unknown::Pruned; }
  [[nodiscard]] bool behavesLike(const Place& other) const;

  /// What governs the value at `key`, declared or not. Nothing if it is pruned or refused.
  [[nodiscard]] std::optional<Place> field(const std::string& key) const;
  [[nodiscard]] std::optional<Place> otherKeys() const;
  [[nodiscard]] Place items() const;

  /// Whether filling in this field's default might make a valid object invalid.
  [[nodiscard]] bool defaultCouldFail() const;

 private:
  Place(const Json& schema, Unknown inherited, bool isInspected);
  [[nodiscard]] Place child(const Json& schema, Unknown inherited) const;
  [[nodiscard]] Unknown unknownInFields() const;

  const Json* schema_;
  Unknown unknown_;
  bool isResource_;
  bool isInspected_;  ///< An enclosing schema has a keyword whose outcome a new field here can change.
};

}  // namespace crdsync::schema
