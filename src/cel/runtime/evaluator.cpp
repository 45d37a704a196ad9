#include "cel/runtime/evaluator.h"

#include <array>
#include <cmath>

#include "cel/json/plain.h"
#include "cel/library/functions.h"
#include "cel/runtime/arithmetic.h"
#include "cel/runtime/collections.h"
#include "cel/runtime/comparison.h"
#include "cel/runtime/comprehensions.h"

namespace crdsync::cel {
namespace {

Value errorOrNoOverload(const Value& value) { return value.isError() ? value : Value::noOverload(); }

std::optional<Value> elementNumbered(const Value& list, const Value& index, Context& context) {
  if (!index.isNumber() || (index.is(Kind::Double) && index.asDouble() != std::trunc(index.asDouble()))) {
    return Value::error("unsupported index");
  }
  if (order(index, Value::integer(0)) == -1 || order(index, Value::count(sizeOf(list))) != -1) {
    return std::nullopt;
  }
  if (index.is(Kind::Double)) return elementAt(list, static_cast<std::size_t>(index.asDouble()), context);
  return elementAt(list, index.is(Kind::Int) ? static_cast<std::size_t>(index.asInt()) : index.asUint(),
                   context);
}

/// Nothing if it is absent. A scalar or null has no members.
std::optional<Value> memberOf(const Value& container, const Value& key, Context& context) {
  if (container.is(Kind::Map)) return lookUp(container, key, context);
  if (container.is(Kind::List)) return elementNumbered(container, key, context);
  if (container.isError()) return container;
  if (!container.is(Kind::Optional) || container.content() == nullptr) return std::nullopt;
  const Context::Descent descent(context);
  return memberOf(*container.content(), key, context);
}

Value asRead(const Value& value, Context& context) {
  return value.is(Kind::Optional) ? withPlainContent(value, context) : value;
}

/// `container` is the value of the first operand of `node`.
Value asSelectedFrom(const Expression& node, const Value& container, Context& context) {
  const Operation source = node.operands[0].operation;
  return source == Operation::Select || source == Operation::Index ? container : asRead(container, context);
}

Value select(const Expression& node, const Value& container, const Value& key, Context& context) {
  const std::optional<Value> found = memberOf(asSelectedFrom(node, container, context), key, context);
  if (found && found->isError()) return *found;
  // Once a chain of selections is optional, the rest of it is too.
  if (node.isOptional || container.is(Kind::Optional))
    return found ? context.optional(*found) : Value::none();
  if (found) return *found;
  if (node.operation == Operation::Select) return Value::errorInRule(node.failure);
  return container.is(Kind::List) ? Value::error("index out of bounds") : Value::error("no such key");
}

Value presence(const std::optional<Value>& found) {
  return found && found->isError() ? *found : Value::boolean(found.has_value());
}

Value applyOrder(Operation operation, const Value& left, const Value& right, Context& context) {
  context.spendOnBytes(left.bytesToRead());
  const std::optional<int> sign = order(left, right);
  if (!sign)
    return left.isNumber() && right.isNumber() ? Value::error("NaN has no order") : Value::noOverload();
  if (*sign == 0) {
    return Value::boolean(operation == Operation::LessOrEqual || operation == Operation::GreaterOrEqual);
  }
  return Value::boolean((*sign < 0) == (operation == Operation::Less || operation == Operation::LessOrEqual));
}

Value applyArithmetic(Operation operation, const Value& left, const Value& right, Context& context) {
  switch (operation) {
    case Operation::Add:
      return add(left, right, context);
    case Operation::Subtract:
      return subtract(left, right);
    case Operation::Multiply:
      return multiply(left, right);
    case Operation::Divide:
      return divide(left, right);
    default:
      return modulo(left, right);
  }
}

Value evaluateBinary(const Expression& node, const Scope& scope, Context& context) {
  const Value left = evaluate(node.operands[0], scope, context);
  if (left.isError()) return left;
  const Value right = evaluate(node.operands[1], scope, context);
  if (right.isError()) return right;
  switch (node.operation) {
    case Operation::Equal:
      return equal(left, right, context);
    case Operation::NotEqual:
      // An error inside a list or map makes the two differ, as on the server.
      return Value::boolean(!equal(left, right, context).isTrue());
    case Operation::Index:
      context.spendOnBytes(right.bytesToRead());
      return select(node, left, right, context);
    case Operation::In:
      if (right.is(Kind::List)) return listContains(right, left, context);
      context.spendOnBytes(left.bytesToRead());
      return right.is(Kind::Map) ? presence(lookUp(right, left, context)) : Value::noOverload();
    case Operation::Less:
    case Operation::LessOrEqual:
    case Operation::Greater:
    case Operation::GreaterOrEqual:
      return applyOrder(node.operation, left, right, context);
    default:
      return applyArithmetic(node.operation, typedLike(left, right), typedLike(right, left), context);
  }
}

Value evaluateLogical(const Expression& node, const Scope& scope, Context& context) {
  Tally tally(node.operation == Operation::Or);
  for (const Expression& operand : node.operands) {
    if (tally.isSettledBy(evaluate(operand, scope, context))) break;
  }
  return tally.result();
}

Value evaluateCall(const Expression& node, const Scope& scope, Context& context) {
  std::array<Value, kMaxArguments> storage;
  const std::span<Value> arguments(storage.data(), node.operands.size());
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const Value& argument = arguments[index] = evaluate(node.operands[index], scope, context);
    if (argument.isError()) return argument;
    context.spendOnBytes(argument.bytesToRead());
  }
  const Overload* overload = chooseOverload(node.overloads, arguments);
  return overload == nullptr ? Value::errorInRule(node.failure) : overload->function(arguments, context);
}

/// The value of an element or entry of a literal, or nothing if it is left out.
std::optional<Value> evaluateItem(const Expression& node, bool isOmittedIfNone, const Scope& scope,
                                  Context& context) {
  const Value value = evaluate(node, scope, context);
  if (!isOmittedIfNone) return value;
  if (!value.is(Kind::Optional)) return errorOrNoOverload(value);
  return value.content() == nullptr ? std::nullopt : std::optional(*value.content());
}

Value evaluateList(const Expression& node, const Scope& scope, Context& context) {
  context.spend(kStepsPerList);
  std::vector<Value> elements;
  elements.reserve(node.operands.size());
  for (const Expression& operand : node.operands) {
    const std::optional<Value> element = evaluateItem(operand, operand.isOmittedIfNone, scope, context);
    if (!element) continue;
    if (element->isError()) return *element;
    elements.push_back(*element);
  }
  return makeList(std::move(elements), context);
}

Value evaluateMap(const Expression& node, const Scope& scope, Context& context) {
  context.spend(kStepsPerMap);
  MapBuilder map;
  for (std::size_t index = 0; index < node.operands.size(); index += 2) {
    const Value key = evaluate(node.operands[index], scope, context);
    if (key.isError()) return key;
    const std::optional<Value> value =
        evaluateItem(node.operands[index + 1], node.operands[index].isOmittedIfNone, scope, context);
    if (!value) continue;
    if (value->isError()) return *value;
    if (const auto error = map.insert(key, *value, MapBuilder::Repeats::Replace, context)) return *error;
  }
  return std::move(map).build(context);
}

Value evaluateOnOptional(const Expression& node, const Scope& scope, Context& context) {
  const Value target = evaluate(node.operands[0], scope, context);
  if (!target.is(Kind::Optional)) return errorOrNoOverload(target);
  const Value* content = target.content();
  if (node.operation == Operation::OptionalOr || node.operation == Operation::OptionalOrValue) {
    if (content == nullptr) return evaluate(node.operands[1], scope, context);
    return node.operation == Operation::OptionalOr ? target : *content;
  }
  if (content == nullptr) return target;
  const Binding binding{*content, scope.locals};
  const Value result = evaluate(node.operands[1], {scope.inputs, &binding}, context);
  return node.operation == Operation::OptionalFlatMap || result.isError() ? result : context.optional(result);
}

Value localAt(const Binding* binding, std::size_t distance) {
  for (; distance > 0; --distance) binding = binding->outer;
  return binding->value;
}

}  // namespace

Value evaluate(const Expression& node, const Scope& scope, Context& context) {
  context.spend(1);
  const auto operand = [&](std::size_t index) { return evaluate(node.operands[index], scope, context); };
  switch (node.operation) {
    case Operation::Constant:
      return node.constant;
    case Operation::Input:
      return node.slot < scope.inputs.size() ? asRead(scope.inputs[node.slot], context)
                                             : Value::error("a variable is not set");
    case Operation::Local:
      return asRead(localAt(scope.locals, node.slot), context);
    case Operation::Select:
      return select(node, operand(0), node.constant, context);
    case Operation::Has:
      return presence(memberOf(asSelectedFrom(node, operand(0), context), node.constant, context));
    case Operation::Call:
      return evaluateCall(node, scope, context);
    case Operation::List:
      return evaluateList(node, scope, context);
    case Operation::Map:
      return evaluateMap(node, scope, context);
    case Operation::And:
    case Operation::Or:
      return evaluateLogical(node, scope, context);
    case Operation::Conditional: {
      const Value condition = operand(0);
      return condition.is(Kind::Bool) ? operand(condition.asBool() ? 1 : 2) : errorOrNoOverload(condition);
    }
    case Operation::Not: {
      const Value truth = operand(0);
      return truth.is(Kind::Bool) ? Value::boolean(!truth.asBool()) : errorOrNoOverload(truth);
    }
    case Operation::Negate: {
      const Value number = operand(0);
      return number.isError() ? number : negate(number);
    }
    case Operation::OptionalOr:
    case Operation::OptionalOrValue:
    case Operation::OptionalMap:
    case Operation::OptionalFlatMap:
      return evaluateOnOptional(node, scope, context);
    case Operation::All:
    case Operation::Exists:
    case Operation::ExistsOne:
    case Operation::Filter:
    case Operation::TransformList:
    case Operation::TransformMap:
    case Operation::TransformMapEntry:
    case Operation::SortBy:
      return evaluateComprehension(node, scope, context);
    default:
      return evaluateBinary(node, scope, context);
  }
}

}  // namespace crdsync::cel
