#include "cel/runtime/arithmetic.h"

#include <functional>
#include <limits>

#include "cel/runtime/collections.h"
#include "cel/runtime/comparison.h"
#include "cel/time/calendar.h"

namespace crdsync::cel {
namespace {

Value overflow() { return Value::error("integer overflow"); }

// Each stores the result and says whether it overflowed.
constexpr auto kCheckedSum = [](auto a, auto b, auto* out) { return __builtin_add_overflow(a, b, out); };
constexpr auto kCheckedDifference = [](auto a, auto b, auto* out) {
  return __builtin_sub_overflow(a, b, out);
};
constexpr auto kCheckedProduct = [](auto a, auto b, auto* out) { return __builtin_mul_overflow(a, b, out); };

template <class Checked, class Floating>
Value onNumbers(const Value& left, const Value& right, Checked checked, Floating floating) {
  if (left.kind() != right.kind()) return Value::noOverload();
  if (left.isUntypedZero() && right.isUntypedZero()) return left;
  if (std::int64_t result = 0; left.is(Kind::Int)) {
    return checked(left.asInt(), right.asInt(), &result) ? overflow() : Value::integer(result);
  }
  if (std::uint64_t result = 0; left.is(Kind::Uint)) {
    return checked(left.asUint(), right.asUint(), &result) ? overflow() : Value::natural(result);
  }
  return left.is(Kind::Double) ? Value::real(floating(left.asDouble(), right.asDouble()))
                               : Value::noOverload();
}

template <class Checked>
Value onDurations(const Value& left, const Value& right, Checked checked) {
  std::int64_t nanos = 0;
  return checked(left.asInt(), right.asInt(), &nanos) ? overflow() : Value::duration(nanos);
}

Value shifted(Instant time, std::int64_t nanos, int direction) {
  const std::int64_t fraction = time.nanos + direction * (nanos % kNanosPerSecond);
  const std::int64_t carry = floorDivide(fraction, kNanosPerSecond);
  time.seconds += direction * (nanos / kNanosPerSecond) + carry;
  time.nanos = static_cast<std::int32_t>(fraction - carry * kNanosPerSecond);
  return checkedTimestamp(time);
}

Value elapsed(const Instant& end, const Instant& start) {
  std::int64_t nanos = 0;
  if (kCheckedProduct(end.seconds - start.seconds, kNanosPerSecond, &nanos)) return overflow();
  return kCheckedSum(nanos, end.nanos - start.nanos, &nanos) ? overflow() : Value::duration(nanos);
}

template <class Operation>
Value dividing(const Value& left, const Value& right, Operation operation) {
  if (left.kind() != right.kind() || !(left.is(Kind::Int) || left.is(Kind::Uint))) return Value::noOverload();
  if (order(right, Value::integer(0)) == 0) return Value::error("division by zero");
  if (left.is(Kind::Uint)) return Value::natural(operation(left.asUint(), right.asUint()));
  if (left.asInt() == std::numeric_limits<std::int64_t>::min() && right.asInt() == -1) return overflow();
  return Value::integer(operation(left.asInt(), right.asInt()));
}

Value joined(const Value& left, const Value& right, Context& context) {
  context.requireRoom(left.text().size() + right.text().size());
  std::string text(left.text());
  text += right.text();
  return left.is(Kind::String) ? context.string(std::move(text)) : context.bytes(std::move(text));
}

}  // namespace

Value add(const Value& left, const Value& right, Context& context) {
  if (left.is(Kind::Timestamp) && right.is(Kind::Duration)) return shifted(left.instant(), right.asInt(), 1);
  if (left.is(Kind::Duration) && right.is(Kind::Timestamp)) return shifted(right.instant(), left.asInt(), 1);
  if (left.kind() != right.kind()) return Value::noOverload();
  if (left.isText()) return joined(left, right, context);
  if (left.is(Kind::List)) return left.listView().concatenate(left, right, context);
  if (left.is(Kind::Duration)) return onDurations(left, right, kCheckedSum);
  return onNumbers(left, right, kCheckedSum, std::plus());
}

Value subtract(const Value& left, const Value& right) {
  if (left.is(Kind::Timestamp) && right.is(Kind::Duration)) return shifted(left.instant(), right.asInt(), -1);
  if (left.is(Kind::Timestamp) && right.is(Kind::Timestamp)) return elapsed(left.instant(), right.instant());
  if (left.is(Kind::Duration) && right.is(Kind::Duration))
    return onDurations(left, right, kCheckedDifference);
  return onNumbers(left, right, kCheckedDifference, std::minus());
}

Value multiply(const Value& left, const Value& right) {
  return onNumbers(left, right, kCheckedProduct, std::multiplies());
}

Value divide(const Value& left, const Value& right) {
  if (left.is(Kind::Double) && right.is(Kind::Double)) return Value::real(left.asDouble() / right.asDouble());
  return dividing(left, right, std::divides());
}

Value modulo(const Value& left, const Value& right) { return dividing(left, right, std::modulus()); }

Value negate(const Value& operand) {
  if (operand.isUntypedZero()) return operand;
  if (operand.is(Kind::Double)) return Value::real(-operand.asDouble());
  return operand.is(Kind::Int) ? subtract(Value::integer(0), operand) : Value::noOverload();
}

Value checkedTimestamp(Instant time) {
  if (time.seconds < kFirstSecond || time.seconds > kLastSecond) return Value::error("timestamp overflow");
  return Value::timestamp(time);
}

}  // namespace crdsync::cel
