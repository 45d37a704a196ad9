#include "cel/text/decimal.h"

#include <algorithm>
#include <cmath>

#include "cel/errors.h"
#include "cel/limits.h"
#include "cel/runtime/comparison.h"
#include "cel/text/numbers.h"

namespace crdsync::cel {
namespace {

/// The digits of `left + factor * right`, which must not be negative.
std::string multiplyAndAdd(const std::string& left, int factor, const std::string& right) {
  const auto digitOf = [](const std::string& digits, std::size_t place) {
    return place < digits.size() ? digits[digits.size() - 1 - place] - '0' : 0;
  };
  std::string result;
  int carry = 0;
  for (std::size_t place = 0; place < std::max(left.size(), right.size()) || carry > 0; ++place) {
    const int column = carry + digitOf(left, place) + factor * digitOf(right, place);
    const int digit = (column + 10) % 10;
    result += static_cast<char>('0' + digit);
    carry = (column - digit) / 10;
  }
  std::ranges::reverse(result);
  return result;
}

}  // namespace

Decimal::Decimal(bool isNegative, std::string digits, std::int64_t exponent)
    : isNegative_(isNegative), digits_(std::move(digits)), exponent_(exponent) {
  digits_.erase(0, digits_.find_first_not_of('0'));
}

Decimal::Decimal(std::int64_t number)
    : Decimal(number < 0, std::to_string(number).substr(number < 0 ? 1 : 0), 0) {}

int Decimal::sign() const {
  if (digits_.empty()) return 0;
  return isNegative_ ? -1 : 1;
}

std::optional<std::int64_t> Decimal::mantissa() const {
  return parseInteger<std::int64_t>((isNegative_ ? "-0" : "0") + digits_);
}

double Decimal::approximateMantissa() const { return sign() * parseDouble("0" + digits_).value_or(HUGE_VAL); }

Decimal Decimal::withExponent(std::int64_t exponent) const {
  if (digits_.empty()) return {false, "", exponent};
  const std::int64_t length = std::ssize(digits_) + exponent_ - exponent;
  if (length > kMaxQuantityDigits) throw Undecided("a quantity has more digits than crdsync allows");
  const auto kept = static_cast<std::size_t>(std::max<std::int64_t>(length, 0));
  const bool losesDigits = digits_.find_first_not_of('0', kept) != std::string::npos;
  std::string digits = digits_;
  digits.resize(kept, '0');
  return {isNegative_, losesDigits ? multiplyAndAdd(digits, 1, "1") : digits, exponent};
}

Decimal Decimal::times(int factor) const {
  return {isNegative_, multiplyAndAdd("", factor, digits_), exponent_};
}

Decimal Decimal::plus(const Decimal& other) const {
  if (compareMagnitude(other) < 0) return other.plus(*this);
  const std::int64_t exponent = std::min(exponent_, other.exponent_);
  const int direction = isNegative_ == other.isNegative_ ? 1 : -1;
  return {isNegative_,
          multiplyAndAdd(withExponent(exponent).digits_, direction, other.withExponent(exponent).digits_),
          exponent};
}

int Decimal::compare(const Decimal& other) const {
  return sign() == other.sign() ? sign() * compareMagnitude(other) : threeWay(sign(), other.sign());
}

int Decimal::compareMagnitude(const Decimal& other) const {
  if (digits_.empty() || other.digits_.empty()) return threeWay(digits_.size(), other.digits_.size());
  const auto placeAndDigits = [](const Decimal& number) {
    const std::string_view digits = number.digits_;
    return std::pair(std::ssize(digits) + number.exponent_,
                     digits.substr(0, digits.find_last_not_of('0') + 1));
  };
  return threeWay(placeAndDigits(*this), placeAndDigits(other));
}

}  // namespace crdsync::cel
