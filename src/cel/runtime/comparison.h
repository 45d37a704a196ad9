#pragma once

#include <optional>

#include "cel/runtime/context.h"
#include "cel/runtime/value.h"

namespace crdsync::cel {

/// A bool, or the error that either side is or holds. Numbers of different types can be equal.
Value equal(const Value& left, const Value& right, Context& context);

/// -1, 0 or 1. Nothing if the two have no order, as with NaN or different types.
std::optional<int> order(const Value& left, const Value& right);

/// The `in` operator on a list.
Value listContains(const Value& list, const Value& wanted, Context& context);

/// `value`, unless it is the untyped zero and `partner` shows which type it has.
Value typedLike(const Value& value, const Value& partner);

template <class T>
int threeWay(const T& left, const T& right) {
  if (left == right) return 0;
  return left < right ? -1 : 1;
}

}  // namespace crdsync::cel
