#include "cel/runtime/comparison.h"

#include <cmath>
#include <utility>

#include "cel/runtime/collections.h"

namespace crdsync::cel {
namespace {

double widened(const Value& number) {
  if (number.is(Kind::Double)) return number.asDouble();
  return number.is(Kind::Int) ? static_cast<double>(number.asInt()) : static_cast<double>(number.asUint());
}

std::optional<int> orderNumbers(const Value& left, const Value& right) {
  if (left.is(Kind::Double) || right.is(Kind::Double)) {
    // The server also rounds an integer to a double first.
    if (std::isunordered(widened(left), widened(right))) return std::nullopt;
    return threeWay(widened(left), widened(right));
  }
  const auto signAndBits = [](const Value& number) {
    return number.is(Kind::Uint) ? std::pair(true, number.asUint())
                                 : std::pair(number.asInt() >= 0, static_cast<std::uint64_t>(number.asInt()));
  };
  return threeWay(signAndBits(left), signAndBits(right));
}

Value equalContainers(const Value& left, const Value& right, Context& context) {
  const Context::Descent descent(context);
  if (left.is(Kind::Optional)) {
    if (left.content() == nullptr || right.content() == nullptr) {
      return Value::boolean(left.content() == right.content());
    }
    return equal(*left.content(), *right.content(), context);
  }
  if (sizeOf(left) != sizeOf(right)) return Value::boolean(false);
  const Context::Scratch scratch(context);
  return left.is(Kind::List) ? left.listView().equals(left, right, context)
                             : left.mapView().equals(left, right, context);
}

}  // namespace

Value equal(const Value& left, const Value& right, Context& context) {
  if (left.isError()) return left;
  if (right.isError()) return right;
  if (left.kind() != right.kind()) return Value::boolean(order(left, right) == 0);
  switch (left.kind()) {
    case Kind::Null:
      return Value::boolean(true);
    case Kind::String:
    case Kind::Bytes:
      context.spendOnBytes(std::min(left.text().size(), right.text().size()));
      return Value::boolean(left.text() == right.text());
    case Kind::List:
    case Kind::Map:
    case Kind::Optional:
      return equalContainers(left, right, context);
    case Kind::Type:
      return Value::boolean(left.asType() == right.asType());
    case Kind::Url:
    case Kind::Quantity:
    case Kind::Ip:
    case Kind::Cidr:
    case Kind::Semver:
    case Kind::Format:
      context.spendOnBytes(left.bytesToRead());
      if (!right.as<Opaque>().canBeComparedTo()) return Value::noOverload();
      return Value::boolean(left.as<Opaque>().equals(right.as<Opaque>()));
    default:
      return Value::boolean(order(left, right) == 0);
  }
}

std::optional<int> order(const Value& left, const Value& right) {
  if (left.isNumber() && right.isNumber()) return orderNumbers(left, right);
  if (left.kind() != right.kind()) {
    if (left.isUntypedZero() && right.is(Kind::Duration)) return order(Value::duration(0), right);
    if (right.isUntypedZero() && left.is(Kind::Duration)) return order(left, Value::duration(0));
    return std::nullopt;
  }
  switch (left.kind()) {
    case Kind::Bool:
    case Kind::Duration:
      return threeWay(left.asInt(), right.asInt());
    case Kind::String:
    case Kind::Bytes:
      return threeWay(left.text().compare(right.text()), 0);
    case Kind::Timestamp:
      return threeWay(std::pair(left.instant().seconds, left.instant().nanos),
                      std::pair(right.instant().seconds, right.instant().nanos));
    default:
      return std::nullopt;
  }
}

Value listContains(const Value& list, const Value& wanted, Context& context) {
  Value otherwise = Value::boolean(false);
  for (std::size_t index = 0, count = sizeOf(list); index < count; ++index) {
    const Value element = elementAt(list, index, context);
    // The server's two sorts of list put the operands in different orders, which matters to sets.
    const Value same = isBuilt(list) ? equal(wanted, element, context) : equal(element, wanted, context);
    if (same.isTrue()) {
      context.spend(count - index - 1);  // The server charges for the whole list.
      return same;
    }
    if (same.isError()) otherwise = same;
  }
  return otherwise;
}

Value typedLike(const Value& value, const Value& partner) {
  if (!value.isUntypedZero()) return value;
  switch (partner.kind()) {
    case Kind::Uint:
      return Value::natural(0);
    case Kind::Double:
      return Value::real(0);
    case Kind::Duration:
    case Kind::Timestamp:
      return Value::duration(0);
    default:
      return value;
  }
}

}  // namespace crdsync::cel
