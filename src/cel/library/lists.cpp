#include "cel/library/lists.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "cel/library/functions.h"
#include "cel/runtime/arithmetic.h"
#include "cel/runtime/collections.h"
#include "cel/runtime/comparison.h"

namespace crdsync::cel {
namespace {

bool hasOrderedType(const Value& value) { return value.isNumber() || order(value, value).has_value(); }

/// The elements, or nothing if one can't be ordered. Pays for `passes` comparisons of each.
std::optional<std::vector<Value>> orderedElements(const Value& list, std::size_t passes, Context& context) {
  std::vector<Value> elements = elementsOf(list, context);
  for (const Value& element : elements) {
    context.spend(passes * (1 + element.bytesToRead() / kBytesPerStep));
    if (!hasOrderedType(element)) return std::nullopt;
  }
  return elements;
}

Value isSorted(Arguments in, Context& context) {
  const auto elements = orderedElements(in[0], 1, context);
  if (!elements) return Value::noOverload();
  const auto descends = [](const Value& left, const Value& right) { return order(left, right) == 1; };
  return Value::boolean(std::ranges::adjacent_find(*elements, descends) == elements->end());
}

template <int Sign>
Value extreme(Arguments in, Context& context) {
  const auto elements = orderedElements(in[0], 1, context);
  if (!elements) return Value::noOverload();
  if (elements->empty()) return Value::error("an empty list has no min() or max()");
  Value best = elements->front();
  for (const Value& element : *elements) {
    if (order(element, best) == Sign) best = element;
  }
  return best;
}

Value sumOf(Arguments in, Context& context) {
  Value total = Value::untypedZero();
  for (const Value& element : elementsOf(in[0], context)) {
    if (!element.isNumber() && !element.is(Kind::Duration)) return Value::noOverload();
    total = add(typedLike(total, element), typedLike(element, total), context);
    if (total.isError()) break;
  }
  return total;
}

template <bool Backwards>
Value indexOfElement(Arguments in, Context& context) {
  for (std::size_t step = 0, count = sizeOf(in[0]); step < count; ++step) {
    const std::size_t index = Backwards ? count - 1 - step : step;
    if (equal(elementAt(in[0], index, context), in[1], context).isTrue()) return Value::count(index);
  }
  return Value::integer(-1);
}

Value slice(Arguments in, Context& context) {
  const std::int64_t start = in[1].asInt();
  const std::int64_t end = in[2].asInt();
  if (start < 0 || start > end || std::cmp_greater(end, sizeOf(in[0])))
    return Value::error("index out of range");
  std::vector<Value> elements;
  for (std::int64_t index = start; index < end; ++index) {
    append(elements, elementAt(in[0], static_cast<std::size_t>(index), context), context);
  }
  return makeList(std::move(elements), context);
}

void appendFlattened(std::vector<Value>& flat, const Value& list, std::int64_t depth, Context& context) {
  const Context::Descent descent(context);
  for (std::size_t index = 0, count = sizeOf(list); index < count; ++index) {
    const Value element = elementAt(list, index, context);
    if (depth > 0 && element.is(Kind::List)) {
      appendFlattened(flat, element, depth - 1, context);
    } else {
      append(flat, element, context);
    }
  }
}

Value flatten(Arguments in, Context& context) {
  const std::int64_t depth = in.size() == 2 ? in[1].asInt() : 1;
  if (depth < 0) return Value::error("flatten() needs a depth of 0 or more");
  std::vector<Value> flat;
  appendFlattened(flat, in[0], depth, context);
  return makeList(std::move(flat), context);
}

Value distinct(Arguments in, Context& context) {
  context.spend(2 * sizeOf(in[0]) * sizeOf(in[0]));
  std::vector<Value> unique;
  for (const Value& element : elementsOf(in[0], context)) {
    const auto isSame = [&](const Value& seen) { return equal(element, seen, context).isTrue(); };
    if (std::ranges::none_of(unique, isSame)) unique.push_back(element);
  }
  return makeList(std::move(unique), context);
}

Value reversed(Arguments in, Context& context) {
  std::vector<Value> elements = elementsOf(in[0], context);
  std::ranges::reverse(elements);
  return makeList(std::move(elements), context);
}

Value rangeUpTo(Arguments in, Context& context) {
  std::vector<Value> numbers;
  for (std::int64_t number = 0; number < in[0].asInt(); ++number)
    append(numbers, Value::integer(number), context);
  return makeList(std::move(numbers), context);
}

Value countItems(Arguments in, Context& /*context*/) { return Value::count(sizeOf(in[0])); }

}  // namespace

Value sortedBy(const Value& list, const Value& keys, Context& context) {
  const auto ordered = orderedElements(keys, std::bit_width(sizeOf(keys)), context);
  if (!ordered) return Value::noOverload();
  for (const Value& key : *ordered) {
    if (!key.is(ordered->front().kind())) return Value::error("a list of mixed types can't be sorted");
    if (!order(key, key)) throw Undecided("the server's order of NaN in a sorted list is not known");
  }
  std::vector<std::size_t> positions(ordered->size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::stable_sort(positions, [&](std::size_t left, std::size_t right) {
    return order((*ordered)[left], (*ordered)[right]) == -1;
  });
  std::vector<Value> elements;
  elements.reserve(positions.size());
  for (const std::size_t position : positions) elements.push_back(elementAt(list, position, context));
  return makeList(std::move(elements), context);
}

Library listLibrary() {
  using enum Kind;
  using enum Style;
  return {
      {Function, "size", {List}, countItems},
      {Function, "size", {Map}, countItems},
      {Method, "size", {List}, countItems},
      {Method, "size", {Map}, countItems},
      {Method, "isSorted", {List}, isSorted},
      {Method, "min", {List}, extreme<-1>},
      {Method, "max", {List}, extreme<1>},
      {Method, "sum", {List}, sumOf},
      {Method, "indexOf", {List, Any}, indexOfElement<false>},
      {Method, "lastIndexOf", {List, Any}, indexOfElement<true>},
      {Method, "slice", {List, Int, Int}, slice},
      {Method, "flatten", {List}, flatten},
      {Method, "flatten", {List, Int}, flatten},
      {Method, "distinct", {List}, distinct},
      {Method, "reverse", {List}, reversed},
      {Method,
       "sort",
       {List},
       [](Arguments in, Context& context) { return sortedBy(in[0], in[0], context); }},
      {Function, "lists.range", {Int}, rangeUpTo},
  };
}

}  // namespace crdsync::cel
