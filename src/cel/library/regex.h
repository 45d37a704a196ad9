#pragma once

#include <string_view>

#include "cel/runtime/context.h"
#include "cel/runtime/value.h"

namespace crdsync::cel {

/// A value of the kind Pattern, or an error.
Value compilePattern(std::string_view text, Context& context);

}  // namespace crdsync::cel
