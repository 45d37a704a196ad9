#pragma once

#include <string>
#include <vector>

#include "cel/runtime/context.h"
#include "cel/syntax/expression.h"

namespace crdsync::cel {

/// Makes a parsed tree ready to run: binds its names and functions, expands its macros, and computes what
/// is constant. Returns those of `variables` that it mentions. Throws CompileError.
std::vector<std::string> resolve(Expression& root, const std::vector<std::string>& variables,
                                 Context& constants);

}  // namespace crdsync::cel
