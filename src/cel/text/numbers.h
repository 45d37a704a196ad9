#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

// Numbers as Go reads and writes them, whatever the locale.
namespace crdsync::cel {

/// Nothing unless all of `text` is a number that fits. Only a signed type takes a sign.
template <class Integer>
std::optional<Integer> parseInteger(std::string_view text, int base = 10) {
  if (std::is_signed_v<Integer> && text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Integer number = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (problem != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// Nothing if `text` is no number, or too large.
std::optional<double> parseDouble(std::string_view text);

/// The fewest digits that read back the same, with an exponent below 0.0001 and from a million.
std::string shortestText(double number);
/// The same digits, never with an exponent. `number` is finite.
std::string shortestFixedText(double number);

}  // namespace crdsync::cel
