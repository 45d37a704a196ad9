#include <cmath>
#include <limits>

#include "cel/library/functions.h"
#include "cel/library/ordering.h"
#include "cel/text/decimal.h"
#include "cel/text/numbers.h"
#include "cel/text/patterns.h"

namespace crdsync::cel {
namespace {

constexpr std::int64_t kNanoExponent = -9;
constexpr std::int64_t kDigitsInInt64 = 18;

struct Amount final : Opaque {
  Amount(Decimal exact, bool fitsInWord) : number(std::move(exact)), isCompact(fitsInWord) {}

  [[nodiscard]] int compare(const Amount& other) const { return number.compare(other.number); }
  [[nodiscard]] bool equals(const Opaque& other) const override {
    return compare(static_cast<const Amount&>(other)) == 0;
  }

  /// The server gives a sum another Go type, which its `==` does not expect.
  [[nodiscard]] bool canBeComparedTo() const override { return !isSum; }

  /// The server goes by how it stores the number, so "1.0", "1000m" and "1.5Gi" are not integers.
  [[nodiscard]] std::optional<std::int64_t> asInteger() const {
    if (!isCompact || number.exponent() < 0) return std::nullopt;
    if (number.sign() != 0 && number.exponent() > kDigitsInInt64) return std::nullopt;
    return number.withExponent(0).mantissa();
  }

  Decimal number;
  bool isCompact;  ///< The server holds it as a 64-bit mantissa, and not as a big number.
  bool isSum = false;
};

std::optional<std::int64_t> decimalExponentOf(std::string_view suffix) {
  if (suffix.empty()) return 0;
  if (suffix.size() == 1) {
    const std::size_t position = std::string_view("num kMGTPE").find(suffix[0]);
    if (position == std::string_view::npos) return std::nullopt;
    return 3 * static_cast<std::int64_t>(position) + kNanoExponent;
  }
  const auto exponent = fits<"[eE].*">(suffix) ? parseInteger<std::int64_t>(suffix.substr(1)) : std::nullopt;
  // The server keeps only 32 bits of it.
  return exponent ? std::optional<std::int64_t>(static_cast<std::int32_t>(*exponent)) : std::nullopt;
}

Decimal roundedToNanos(const Decimal& number) {
  return number.sign() == 0 ? number : number.withExponent(kNanoExponent);
}

Amount binaryAmount(Decimal number, std::int64_t wholeDigits, char prefix) {
  const auto power = static_cast<std::int64_t>(std::string_view(" KMGTPE").find(prefix));
  for (std::int64_t round = 0; round < power; ++round) number = number.times(1024);
  if (number.exponent() == 0 && wholeDigits + 3 * power <= 14) return {number, true};
  const Decimal most(std::numeric_limits<std::int64_t>::max());
  if (number.compare(most) > 0) return {most, false};
  return {number.compare(most.negated()) < 0 ? most.negated() : roundedToNanos(number), false};
}

std::optional<Amount> parseAmount(std::string_view text) {
  std::string zeros;
  std::string whole;
  std::string fraction;
  std::string suffix;
  if (text.empty() || !fits<R"([+-]?(0*)(\d*)(?:\.(\d*))?([eEinumkKMGTP]*[+-]?\d*))">(text, &zeros, &whole,
                                                                                      &fraction, &suffix)) {
    return std::nullopt;
  }
  const std::int64_t wholeDigits = std::max<std::int64_t>(std::ssize(whole), 1);
  const bool isBinary = fits<"[KMGTPE]i">(suffix);
  const std::optional<std::int64_t> exponent = isBinary ? 0 : decimalExponentOf(suffix);
  if (!exponent) return std::nullopt;
  const Decimal number(text[0] == '-', whole + fraction, *exponent - std::ssize(fraction));
  const bool isCompact =
      wholeDigits + std::ssize(fraction) <= kDigitsInInt64 && number.exponent() >= kNanoExponent;
  Amount amount = isBinary ? binaryAmount(number, wholeDigits, suffix[0])
                           : Amount(isCompact ? number : roundedToNanos(number), isCompact);
  // A suffix alone, such as "Mi", is zero. Only the server's reader of big numbers insists on a digit.
  if (!amount.isCompact && zeros.empty() && whole.empty() && fraction.empty()) return std::nullopt;
  return amount;
}

Amount sumOfAmounts(const Amount& left, const Amount& right) {
  if (!left.isCompact || !right.isCompact) return {left.number.plus(right.number), false};
  if (right.number.sign() == 0) return left;
  if (left.number.sign() == 0) return right;
  const Decimal sum = left.number.plus(right.number);
  return {sum, sum.mantissa() && left.number.withExponent(sum.exponent()).mantissa() &&
                   right.number.withExponent(sum.exponent()).mantissa()};
}

Value keepAmount(const Amount& amount, Context& context) {
  const std::size_t bytes = amount.number.digitCount();
  return Value::opaque(Kind::Quantity, context.keep(amount, bytes), bytes);
}

Value textToQuantity(Arguments in, Context& context) {
  const std::optional<Amount> amount = parseAmount(in[0].text());
  return amount ? keepAmount(*amount, context) : Value::error("a string is not a quantity");
}

Value isQuantity(Arguments in, Context& /*context*/) {
  return Value::boolean(parseAmount(in[0].text()).has_value());
}

template <bool Subtracts>
Value addQuantities(Arguments in, Context& context) {
  Amount other = in[1].is(Kind::Int) ? Amount(Decimal(in[1].asInt()), true) : in[1].as<Amount>();
  if (Subtracts) other.number = other.number.negated();
  Amount sum = sumOfAmounts(in[0].as<Amount>(), other);
  sum.isSum = true;
  return keepAmount(sum, context);
}

Value signOf(Arguments in, Context& /*context*/) { return Value::integer(in[0].as<Amount>().number.sign()); }

Value isWholeQuantity(Arguments in, Context& /*context*/) {
  return Value::boolean(in[0].as<Amount>().asInteger().has_value());
}

Value quantityToInt(Arguments in, Context& /*context*/) {
  const std::optional<std::int64_t> number = in[0].as<Amount>().asInteger();
  return number ? Value::integer(*number) : Value::error("a quantity is not an integer");
}

Value quantityToDouble(Arguments in, Context& /*context*/) {
  const Decimal& number = in[0].as<Amount>().number;
  return Value::real(number.approximateMantissa() * std::pow(10.0, static_cast<double>(number.exponent())));
}

}  // namespace

Library quantityLibrary() {
  using enum Kind;
  using enum Style;
  Library library{
      {Function, "quantity", {String}, textToQuantity},
      {Function, "isQuantity", {String}, isQuantity},
      // Kubernetes documents a method and declares a function.
      {Function, "sign", {Quantity}, signOf},
      {Method, "sign", {Quantity}, signOf},
      {Method, "isInteger", {Quantity}, isWholeQuantity},
      {Method, "asInteger", {Quantity}, quantityToInt},
      {Method, "asApproximateFloat", {Quantity}, quantityToDouble},
      {Method, "add", {Quantity, Quantity}, addQuantities<false>},
      {Method, "add", {Quantity, Int}, addQuantities<false>},
      {Method, "sub", {Quantity, Quantity}, addQuantities<true>},
      {Method, "sub", {Quantity, Int}, addQuantities<true>},
  };
  addOrdering<Amount>(library, Quantity);
  return library;
}

}  // namespace crdsync::cel
