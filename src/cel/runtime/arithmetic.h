#pragma once

#include "cel/runtime/context.h"
#include "cel/runtime/value.h"

// Each gives an error on overflow, and for operands of the wrong types.
namespace crdsync::cel {

Value add(const Value& left, const Value& right, Context& context);
Value subtract(const Value& left, const Value& right);
Value multiply(const Value& left, const Value& right);
Value divide(const Value& left, const Value& right);
Value modulo(const Value& left, const Value& right);
Value negate(const Value& operand);

/// An error outside the years 1 to 9999.
Value checkedTimestamp(Instant time);

}  // namespace crdsync::cel
