#pragma once

#include "cel/runtime/context.h"
#include "cel/runtime/value.h"

namespace crdsync::cel {

/// `list` in the order of `keys`, which is a list of the same size.
Value sortedBy(const Value& list, const Value& keys, Context& context);

}  // namespace crdsync::cel
