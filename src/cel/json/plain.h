#pragma once

#include "cel/runtime/context.h"
#include "cel/runtime/value.h"

namespace crdsync::cel {

/// The same optional, but an object or list of the input in it has lost its schema: dates are strings again,
/// no name is escaped, and nulls and undeclared fields show. The server does that to an optional that it
/// reads from a variable, or selects from without having made it in the same chain.
Value withPlainContent(const Value& optional, Context& context);

bool isPlainMap(const Value& value);

}  // namespace crdsync::cel
