#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace crdsync::cel {

/// An exact number of any size: its digits, times ten to the power of its exponent.
class Decimal {
 public:
  Decimal(bool isNegative, std::string digits, std::int64_t exponent);
  explicit Decimal(std::int64_t number);

  [[nodiscard]] int sign() const;
  [[nodiscard]] std::int64_t exponent() const { return exponent_; }
  [[nodiscard]] std::size_t digitCount() const { return digits_.size(); }
  /// The digits with the sign, if that fits.
  [[nodiscard]] std::optional<std::int64_t> mantissa() const;
  [[nodiscard]] double approximateMantissa() const;

  /// The same number with another exponent, rounded away from zero. Throws Undecided if it gets very long.
  [[nodiscard]] Decimal withExponent(std::int64_t exponent) const;
  [[nodiscard]] Decimal negated() const { return {!isNegative_, digits_, exponent_}; }
  [[nodiscard]] Decimal times(int factor) const;
  /// Has the lesser of the two exponents.
  [[nodiscard]] Decimal plus(const Decimal& other) const;
  [[nodiscard]] int compare(const Decimal& other) const;

 private:
  [[nodiscard]] int compareMagnitude(const Decimal& other) const;

  bool isNegative_;
  std::string digits_;  ///< No leading zeros, so zero has none.
  std::int64_t exponent_;
};

}  // namespace crdsync::cel
