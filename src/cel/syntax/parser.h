#pragma once

#include <string_view>

#include "cel/runtime/context.h"
#include "cel/syntax/expression.h"

namespace crdsync::cel {

/// The tree as written, with no name looked up. `constants` keeps the literals. Throws CompileError.
Expression parse(std::string_view source, Context& constants);

}  // namespace crdsync::cel
