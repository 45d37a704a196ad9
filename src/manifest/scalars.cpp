#include "manifest/scalars.h"

#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <unordered_map>

namespace crdsync::manifest {
namespace {

const std::unordered_map<std::string_view, Json>& specialWords() {
  static const auto words = [] {
    std::unordered_map<std::string_view, Json> table;
    const auto define = [&](const Json& value, std::initializer_list<std::string_view> spellings) {
      for (const std::string_view spelling : spellings) table[spelling] = value;
    };
    define(nullptr, {"", "~", "null", "Null", "NULL"});
    define(true, {"y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"});
    define(false, {"n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"});
    define(std::numeric_limits<double>::infinity(),
           {".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF"});
    define(std::numeric_limits<double>::quiet_NaN(), {".nan", ".NaN", ".NAN"});
    return table;
  }();
  return words;
}

template <class Number, class Format>
std::optional<Number> parseWhole(std::string_view text, Format format) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, format);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::optional<std::uint64_t> parseMagnitude(std::string_view digits) {
  if (digits.size() < 2 || digits[0] != '0') return parseWhole<std::uint64_t>(digits, 10);
  switch (std::tolower(static_cast<unsigned char>(digits[1]))) {
    case 'x':
      return parseWhole<std::uint64_t>(digits.substr(2), 16);
    case 'o':
      return parseWhole<std::uint64_t>(digits.substr(2), 8);
    case 'b':
      return parseWhole<std::uint64_t>(digits.substr(2), 2);
    default:
      return parseWhole<std::uint64_t>(digits, 8);
  }
}

std::optional<Json> parseNumber(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.find_first_of("0123456789.") != 0) return std::nullopt;
  const double sign = negative ? -1 : 1;
  if (const auto magnitude = parseMagnitude(text)) {
    if (*magnitude > std::numeric_limits<std::int64_t>::max()) {
      return numberFrom(sign * static_cast<double>(*magnitude));
    }
    return Json(static_cast<std::int64_t>(*magnitude) * (negative ? -1 : 1));
  }
  if (const auto value = parseWhole<double>(text, std::chars_format::general))
    return numberFrom(sign * *value);
  return std::nullopt;
}

}  // namespace

Json resolvePlainScalar(std::string_view text) {
  constexpr std::size_t kLongestWord = 5;
  if (text.size() <= kLongestWord) {
    if (const auto word = specialWords().find(text); word != specialWords().end()) return word->second;
  }
  if (std::string_view("0123456789+-.").find(text.front()) != std::string_view::npos) {
    std::string digits(text);
    if (text.front() != '.') std::erase(digits, '_');
    if (auto number = parseNumber(digits)) return std::move(*number);
  }
  return std::string(text);
}

Json numberFrom(double value) {
  constexpr double kIntegerRange = 0x1p63;
  if (value == std::trunc(value) && value >= -kIntegerRange && value < kIntegerRange) {
    return static_cast<std::int64_t>(value);
  }
  return value;
}

}  // namespace crdsync::manifest
