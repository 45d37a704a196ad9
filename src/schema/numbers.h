#pragma once

#include <cmath>
#include <cstdint>

#include "core/json.h"

namespace crdsync::schema {

/// Whether `number` has no fraction and is small enough for a double to hold each integer up to it.
inline bool isExactInteger(double number) {
  return std::abs(number) < 0x1p53 && number == std::trunc(number);
}

inline Json canonicalNumber(double number) {
  return isExactInteger(number) ? Json(static_cast<std::int64_t>(number)) : Json(number);
}

/// Turns each 1.0 into 1, as a trip through the server's storage does.
inline void canonicalizeNumbers(Json& value) {
  if (value.is_number_float()) {
    value = canonicalNumber(value.get<double>());
  } else if (value.is_structured()) {
    for (Json& child : value) canonicalizeNumbers(child);
  }
}

}  // namespace crdsync::schema
