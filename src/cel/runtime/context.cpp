#include "cel/runtime/context.h"

namespace crdsync::cel {

void Context::requireRoom(std::size_t bytes) const {
  if (bytes > kMaxBuiltBytes - keptBytes_) throw Undecided("the rule builds more data than crdsync allows");
}

Value Context::string(std::string text) {
  const std::size_t size = text.size();
  return Value::string(keep(std::move(text), size));
}

void Context::runOutOfSteps() {
  stepsLeft_ = 0;
  throw Undecided("it takes more steps than crdsync allows, and may exceed the server's cost limit");
}

void Context::account(std::size_t bytes) {
  constexpr std::size_t kBookkeeping = 48;
  requireRoom(bytes + kBookkeeping);
  spendOnBytes(bytes);
  keptBytes_ += bytes + kBookkeeping;
}

Context::Descent::Descent(Context& context) : context_(context) {
  if (context.depth_ == kMaxValueNesting) throw Undecided("a value is nested deeper than crdsync allows");
  ++context.depth_;
}

}  // namespace crdsync::cel
