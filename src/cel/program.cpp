#include "cel/program.h"

#include <algorithm>

#include "cel/runtime/evaluator.h"
#include "cel/syntax/parser.h"
#include "cel/syntax/resolver.h"

namespace crdsync::cel {

struct Program::Compiled {
  Compiled(std::string_view source, const std::vector<std::string>& variables)
      : root(parse(source, constants)), mentioned(resolve(root, variables, constants)) {}

  Context constants{kMaxStepsToCompile};
  Expression root;
  std::vector<std::string> mentioned;
};

Program::Program(std::string_view source, const std::vector<std::string>& variables) {
  try {
    compiled_ = std::make_shared<const Compiled>(source, variables);
  } catch (const Undecided& limit) {
    throw CompileError(limit.what());
  }
}

bool Program::mentions(std::string_view variable) const {
  return std::ranges::count(compiled_->mentioned, variable) > 0;
}

Value Program::evaluate(std::span<const Value> inputs, Context& context) const {
  return cel::evaluate(compiled_->root, {inputs}, context);
}

}  // namespace crdsync::cel
