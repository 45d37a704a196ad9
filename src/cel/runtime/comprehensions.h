#pragma once

#include "cel/runtime/evaluator.h"

namespace crdsync::cel {

/// The logic of `||` and `exists`, or of `&&` and `all`: one decisive operand outweighs any errors.
class Tally {
 public:
  explicit Tally(bool decisive) : decisive_(decisive), result_(Value::boolean(!decisive)) {}

  bool isSettledBy(const Value& operand) {
    if (!operand.is(Kind::Bool)) {
      if (!result_.isError()) result_ = operand.isError() ? operand : Value::noOverload();
      return false;
    }
    if (operand.asBool() != decisive_) return false;
    result_ = operand;
    return true;
  }

  [[nodiscard]] const Value& result() const { return result_; }

 private:
  bool decisive_;
  Value result_;
};

/// Runs a macro that loops over a list or a map.
Value evaluateComprehension(const Expression& node, const Scope& scope, Context& context);

}  // namespace crdsync::cel
