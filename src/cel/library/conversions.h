#pragma once

#include "cel/runtime/context.h"
#include "cel/runtime/value.h"

namespace crdsync::cel {

/// CEL's string() on the types of the language itself.
Value toString(const Value& value, Context& context);

}  // namespace crdsync::cel
