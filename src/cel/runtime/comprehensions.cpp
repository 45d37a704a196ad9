#include "cel/runtime/comprehensions.h"

#include "cel/library/lists.h"
#include "cel/runtime/collections.h"

namespace crdsync::cel {
namespace {

/// Binds a macro's variables to each entry in turn.
class Loop {
 public:
  Loop(const Expression& node, const Value& range, const Scope& outer, Context& context)
      : node_(node),
        range_(range),
        context_(context),
        keys_(range.is(Kind::Map) ? keysOf(range, context) : std::vector<Value>()),
        count_(range.is(Kind::Map) ? keys_.size() : sizeOf(range)),
        first_{{}, outer.locals},
        second_{{}, &first_},
        scope_{outer.inputs, node.hasTwoVariables ? &second_ : &first_} {}
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  bool advance() {
    if (next_ == count_) return false;
    context_.spend(kStepsPerIteration);
    if (range_.is(Kind::List)) {
      second_.value = elementAt(range_, next_, context_);
      first_.value = node_.hasTwoVariables ? Value::count(next_) : second_.value;
    } else {
      first_.value = keys_[next_];
      if (node_.hasTwoVariables) {
        second_.value = lookUp(range_, first_.value, context_).value_or(Value::error("no such key"));
      }
    }
    ++next_;
    return true;
  }

  [[nodiscard]] const Value& firstVariable() const { return first_.value; }

  /// A bool or an error.
  Value test() {
    const Context::Scratch scratch(context_);
    const Value truth = evaluate(node_.operands[1], scope_, context_);
    return truth.is(Kind::Bool) || truth.isError() ? truth : Value::noOverload();
  }

  /// What this entry adds to the result, which may be an error. Nothing if the filter drops it.
  std::optional<Value> produce() {
    const bool isFilter = node_.operation == Operation::Filter;
    if (isFilter || node_.operands.size() == 3) {
      const Value kept = test();
      if (kept.isError()) return kept;
      if (kept.isFalse()) return std::nullopt;
    }
    context_.spend(kStepsPerList);  // The server makes a list of each result, and appends that.
    return isFilter ? first_.value : evaluate(node_.operands.back(), scope_, context_);
  }

 private:
  const Expression& node_;
  Value range_;
  Context& context_;
  std::vector<Value> keys_;
  std::size_t count_;
  std::size_t next_ = 0;
  Binding first_;
  Binding second_;
  Scope scope_;
};

Value quantify(Loop& loop, bool decisive) {
  Tally tally(decisive);
  while (loop.advance()) {
    if (tally.isSettledBy(loop.test())) break;
  }
  return tally.result();
}

Value holdsOnce(Loop& loop, Context& context) {
  std::size_t count = 0;
  while (loop.advance()) {
    const Value truth = loop.test();
    if (truth.isError()) return truth;
    if (!truth.asBool()) continue;
    context.spend(1);
    ++count;
  }
  return Value::boolean(count == 1);
}

Value collectList(Loop& loop, Context& context) {
  std::vector<Value> elements;
  while (loop.advance()) {
    const std::optional<Value> element = loop.produce();
    if (!element) continue;
    if (element->isError()) return *element;
    append(elements, *element, context);
  }
  return makeList(std::move(elements), context);
}

std::optional<Value> insertEntries(MapBuilder& map, const Value& entries, Context& context) {
  if (!entries.is(Kind::Map)) return Value::noOverload();
  for (const Value& key : keysOf(entries, context)) {
    const Value value = lookUp(entries, key, context).value_or(Value::error("no such key"));
    if (const auto error = map.insert(key, value, MapBuilder::Repeats::Fail, context)) return error;
  }
  return std::nullopt;
}

Value collectMap(Loop& loop, bool producesEntries, Context& context) {
  MapBuilder map;
  while (loop.advance()) {
    const std::optional<Value> value = loop.produce();
    if (!value) continue;
    if (value->isError()) return *value;
    const std::optional<Value> error =
        producesEntries ? insertEntries(map, *value, context)
                        : map.insert(loop.firstVariable(), *value, MapBuilder::Repeats::Fail, context);
    if (error) return *error;
  }
  return std::move(map).build(context);
}

}  // namespace

Value evaluateComprehension(const Expression& node, const Scope& scope, Context& context) {
  const Value range = evaluate(node.operands[0], scope, context);
  if (range.isError()) return range;
  if (!range.is(Kind::List) && !range.is(Kind::Map)) return Value::noOverload();
  if (node.operation != Operation::All && node.operation != Operation::Exists &&
      node.operation != Operation::ExistsOne)
    context.spend(kStepsPerMap);
  Loop loop(node, range, scope, context);
  switch (node.operation) {
    case Operation::All:
    case Operation::Exists:
      return quantify(loop, node.operation == Operation::Exists);
    case Operation::ExistsOne:
      return holdsOnce(loop, context);
    case Operation::TransformMap:
    case Operation::TransformMapEntry:
      return collectMap(loop, node.operation == Operation::TransformMapEntry, context);
    case Operation::SortBy: {
      const Value keys = range.is(Kind::List) ? collectList(loop, context) : Value::noOverload();
      return keys.isError() ? keys : sortedBy(range, keys, context);
    }
    default:
      return collectList(loop, context);
  }
}

}  // namespace crdsync::cel
