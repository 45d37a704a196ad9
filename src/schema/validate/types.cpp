#include "schema/validate/types.h"

#include <array>
#include <utility>

#include "schema/numbers.h"

namespace crdsync::schema {

const auto& Types::names() {
  static constexpr std::array<std::pair<std::string_view, unsigned>, 7> kNames{{
      {"string", String},
      {"integer", Integer},
      {"number", Integer | Fraction},
      {"boolean", Boolean},
      {"object", Object},
      {"array", Array},
      {"int-or-string", Integer | String},
  }};
  return kNames;
}

Types Types::admittedBy(const Json& schema) {
  if (isTrueAt(schema, "x-kubernetes-int-or-string")) return Types(Integer | String);
  const std::string& type = stringAt(schema, "type");
  for (const auto& [spelling, kinds] : names()) {
    if (spelling == type) return Types(kinds);
  }
  return Types(Any);
}

Types Types::of(const Json& value) {
  if (value.is_string()) return Types(String);
  if (value.is_object()) return Types(Object);
  if (value.is_array()) return Types(Array);
  if (value.is_boolean()) return Types(Boolean);
  if (value.is_number_float()) return Types(isExactInteger(value.get<double>()) ? Integer : Fraction);
  return Types(value.is_number() ? Integer : Any);
}

std::string Types::name() const {
  for (const auto& [spelling, kinds] : names()) {
    if (kinds == kinds_) return std::string(spelling);
  }
  return "any";
}

}  // namespace crdsync::schema
