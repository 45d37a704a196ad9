#include "cel/library/functions.h"
#include "cel/runtime/collections.h"
#include "cel/runtime/comparison.h"
#include "cel/time/calendar.h"

namespace crdsync::cel {
namespace {

bool isZeroValue(const Value& value) {
  switch (value.kind()) {
    case Kind::Null:
      return true;
    case Kind::Bool:
    case Kind::Duration:
      return value.asInt() == 0;
    case Kind::String:
    case Kind::Bytes:
      return value.text().empty();
    case Kind::Timestamp:
      return value.instant().seconds == kFirstSecond && value.instant().nanos == 0;
    case Kind::List:
    case Kind::Map:
      // To the server, an object's own lists and maps are never zero.
      return isBuilt(value) && sizeOf(value) == 0;
    default:
      return order(value, Value::integer(0)) == 0;
  }
}

Value optionalOf(Arguments in, Context& context) { return context.optional(in[0]); }

Value optionalOfNonZero(Arguments in, Context& context) {
  return isZeroValue(in[0]) ? Value::none() : context.optional(in[0]);
}

Value hasContent(Arguments in, Context& /*context*/) { return Value::boolean(in[0].content() != nullptr); }

Value contentOf(Arguments in, Context& /*context*/) {
  return in[0].content() == nullptr ? Value::error("an optional has no value") : *in[0].content();
}

template <bool Last>
Value endOfList(Arguments in, Context& context) {
  const std::size_t count = sizeOf(in[0]);
  return count == 0 ? Value::none() : context.optional(elementAt(in[0], Last ? count - 1 : 0, context));
}

Value unwrapAll(Arguments in, Context& context) {
  std::vector<Value> contents;
  for (const Value& element : elementsOf(in[0], context)) {
    if (!element.is(Kind::Optional)) return Value::noOverload();
    if (element.content() != nullptr) contents.push_back(*element.content());
  }
  return makeList(std::move(contents), context);
}

}  // namespace

Library optionalLibrary() {
  using enum Kind;
  using enum Style;
  return {
      {Function, "optional.of", {Any}, optionalOf},
      {Function, "optional.ofNonZeroValue", {Any}, optionalOfNonZero},
      {Function, "optional.none", {}, [](Arguments, Context&) { return Value::none(); }},
      {Function, "optional.unwrap", {List}, unwrapAll},
      {Method, "unwrapOpt", {List}, unwrapAll},
      {Method, "hasValue", {Optional}, hasContent},
      {Method, "value", {Optional}, contentOf},
      {Method, "first", {List}, endOfList<false>},
      {Method, "last", {List}, endOfList<true>},
  };
}

}  // namespace crdsync::cel
