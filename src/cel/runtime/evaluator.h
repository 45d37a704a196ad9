#pragma once

#include <span>

#include "cel/runtime/context.h"
#include "cel/syntax/expression.h"

namespace crdsync::cel {

/// The variable of a macro. These form a chain on the stack, innermost first.
struct Binding {
  Value value;
  const Binding* outer;
};

struct Scope {
  std::span<const Value> inputs;
  const Binding* locals = nullptr;
};

/// Runs a resolved tree. CEL's errors are values. Throws Undecided.
Value evaluate(const Expression& node, const Scope& scope, Context& context);

}  // namespace crdsync::cel
