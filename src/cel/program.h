#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cel/runtime/context.h"
#include "cel/runtime/value.h"

namespace crdsync::cel {

/// A compiled expression. It is cheap to copy, and any number of threads may run it at once.
class Program {
 public:
  /// Throws CompileError.
  Program(std::string_view source, const std::vector<std::string>& variables);

  [[nodiscard]] bool mentions(std::string_view variable) const;

  /// `inputs` are in the order of the variables. The result may point into them, `context` and this program.
  /// CEL's own errors are values. Throws Undecided.
  Value evaluate(std::span<const Value> inputs, Context& context) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace crdsync::cel
