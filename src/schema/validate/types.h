#pragma once

#include <string>

#include "core/json.h"

namespace crdsync::schema {

/// The kinds of value, null aside, that a schema's type admits.
class Types {
 public:
  /// All kinds, if `schema` names no type.
  static Types admittedBy(const Json& schema);
  static Types of(const Json& value);

  [[nodiscard]] bool includes(Types other) const { return (other.kinds_ & ~kinds_) == 0; }
  [[nodiscard]] bool overlaps(Types other) const { return (other.kinds_ & kinds_) != 0; }
  [[nodiscard]] bool admitsObjects() const { return (kinds_ & Object) != 0; }
  [[nodiscard]] bool admitsArrays() const { return (kinds_ & Array) != 0; }
  [[nodiscard]] bool isAny() const { return kinds_ == Any; }
  /// As a schema spells it, or "int-or-string" or "any".
  [[nodiscard]] std::string name() const;

  bool operator==(const Types&) const = default;

 private:
  enum Kind : unsigned {
    String = 1,
    Integer = 2,
    Fraction = 4,
    Boolean = 8,
    Object = 16,
    Array = 32,
    Any = 63
  };

  explicit Types(unsigned kinds) : kinds_(kinds) {}
  static const auto& names();

  unsigned kinds_;
};

}  // namespace crdsync::schema
