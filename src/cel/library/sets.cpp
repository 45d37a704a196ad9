#include "cel/library/functions.h"
#include "cel/runtime/collections.h"
#include "cel/runtime/comparison.h"

namespace crdsync::cel {
namespace {

/// The server charges for every pair, however soon the answer is known.
void payForPairs(Arguments in, std::size_t passes, Context& context) {
  context.spend(passes * sizeOf(in[0]) * sizeOf(in[1]));
}

Value containsAll(const Value& list, const Value& wanted, Context& context) {
  for (const Value& element : elementsOf(wanted, context)) {
    if (const Value found = listContains(list, element, context); !found.isTrue()) return found;
  }
  return Value::boolean(true);
}

Value setContains(Arguments in, Context& context) {
  payForPairs(in, 1, context);
  return containsAll(in[0], in[1], context);
}

Value setsAreEquivalent(Arguments in, Context& context) {
  payForPairs(in, 2, context);
  const Value oneWay = containsAll(in[0], in[1], context);
  return oneWay.isTrue() ? containsAll(in[1], in[0], context) : oneWay;
}

Value setsIntersect(Arguments in, Context& context) {
  payForPairs(in, 1, context);
  for (const Value& element : elementsOf(in[0], context)) {
    if (listContains(in[1], element, context).isTrue()) return Value::boolean(true);
  }
  return Value::boolean(false);
}

}  // namespace

Library setLibrary() {
  using enum Kind;
  using enum Style;
  return {
      {Function, "sets.contains", {List, List}, setContains},
      {Function, "sets.equivalent", {List, List}, setsAreEquivalent},
      {Function, "sets.intersects", {List, List}, setsIntersect},
  };
}

}  // namespace crdsync::cel
