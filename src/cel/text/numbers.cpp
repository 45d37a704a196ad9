#include "cel/text/numbers.h"

#include <array>
#include <clocale>
#include <cmath>
#include <cstdlib>

#include "cel/text/patterns.h"

namespace crdsync::cel {
namespace {

std::string shortestIn(std::chars_format notation, double number) {
  std::array<char, 400> buffer{};
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), number, notation).ptr};
}

}  // namespace

std::optional<double> parseDouble(std::string_view text) {
  const bool isSpecial = fits<R"((?i)[+-]?inf(inity)?|nan)">(text);
  // An underscore may stand between two digits.
  const bool isDecimal = fits<R"((?i)[+-]?(\d(_?\d)*(\.(\d(_?\d)*)?)?|\.\d(_?\d)*)(e[+-]?\d(_?\d)*)?)">(text);
  if (!isSpecial && !isDecimal &&
      !fits<R"((?i)[+-]?0x((_?[\da-f])+(\.([\da-f](_?[\da-f])*)?)?|\.[\da-f](_?[\da-f])*)p[+-]?\d(_?\d)*)">(
          text)) {
    return std::nullopt;
  }
  std::string digits(text);
  std::erase(digits, '_');
  // std::from_chars can't tell an underflow, which gives 0, from an overflow.
  static const auto plainLocale = newlocale(LC_ALL_MASK, "C", nullptr);
  const double number = strtod_l(digits.c_str(), nullptr, plainLocale);
  return isSpecial || std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::string shortestText(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "+Inf" : "-Inf";
  const bool isModerate = number == 0 || (std::abs(number) >= 1e-4 && std::abs(number) < 1e6);
  return shortestIn(isModerate ? std::chars_format::fixed : std::chars_format::scientific, number);
}

std::string shortestFixedText(double number) { return shortestIn(std::chars_format::fixed, number); }

}  // namespace crdsync::cel
