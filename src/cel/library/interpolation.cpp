#include "cel/library/interpolation.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "cel/library/conversions.h"
#include "cel/runtime/collections.h"
#include "cel/text/numbers.h"
#include "cel/text/patterns.h"
#include "cel/text/utf8.h"
#include "core/text.h"

namespace crdsync::cel {
namespace {

/// Nothing if the value doesn't suit the clause.
using Clause = std::optional<std::string>;

constexpr int kDefaultPrecision = 6;
constexpr int kMaxPrecision = 100;

void appendEscaped(std::string& text, char letter) {
  constexpr std::string_view kSpecial = "\a\b\f\n\r\t\v\\\"";
  const std::size_t special = kSpecial.find(letter);
  if (special != std::string_view::npos) text += '\\';
  text += special == std::string_view::npos ? letter : R"(abfnrtv\")"[special];
}

/// Go's notation, which also escapes what is not printable.
std::string goQuoted(std::string_view text) {
  std::string result = "\"";
  for (std::size_t offset = 0, next = 0; offset < text.size(); offset = next) {
    next = nextCharacter(text, offset);
    const std::string_view character = text.substr(offset, next - offset);
    if (fits<R"([\pL\pM\pN\pP\pS \a\f\n\r\t\v\x08])">(character)) {
      for (const char byte : character) appendEscaped(result, byte);
    } else if (const std::uint32_t code = decodeCharacter(character); code < 0x80) {
      result += fmt::format("\\x{:02x}", code);
    } else {
      result += code < 0x10000 ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
    }
  }
  return result + '"';
}

Clause plainClause(const Value& value, Context& context);

/// An element of a list or map, which is written as a CEL literal.
Clause literalClause(const Value& value, Context& context) {
  Clause text = plainClause(value, context);
  if (!text) return text;
  context.spend(value.isText() ? text->size() : text->size() / kBytesPerStep);
  switch (value.kind()) {
    case Kind::String:
      return goQuoted(*text);
    case Kind::Bytes:
      return "b" + goQuoted(*text);
    case Kind::Double:
      return std::isfinite(value.asDouble()) ? fmt::format("{:.6f}", value.asDouble()) : goQuoted(*text);
    case Kind::Timestamp:
      return "timestamp(" + goQuoted(*text) + ")";
    case Kind::Duration:
      return "duration(" + goQuoted(*text) + ")";
    default:
      return text;
  }
}

Clause collectionClause(const Value& value, Context& context) {
  const Context::Descent descent(context);
  const bool isMap = value.is(Kind::Map);
  std::vector<std::pair<std::string, std::string>> entries;
  std::size_t bytes = 0;
  for (const Value& item : isMap ? keysOf(value, context) : elementsOf(value, context)) {
    const Clause first = literalClause(item, context);
    const Clause second = isMap ? literalClause(lookUp(value, item, context).value_or(Value()), context) : "";
    if (!first || !second) return std::nullopt;
    context.requireRoom(bytes += sizeof(entries[0]) + first->size() + second->size());
    entries.emplace_back(*first, *second);
  }
  if (isMap) std::ranges::sort(entries);
  std::vector<std::string> parts;
  parts.reserve(entries.size());
  for (const auto& [first, second] : entries) parts.push_back(isMap ? first + ":" + second : first);
  return isMap ? "{" + join(parts, ", ") + "}" : "[" + join(parts, ", ") + "]";
}

Clause plainClause(const Value& value, Context& context) {
  if (value.is(Kind::List) || value.is(Kind::Map)) return collectionClause(value, context);
  if (value.is(Kind::Null)) return "null";
  if (value.is(Kind::Type)) return std::string(nameOf(value.asType()));
  const Value text = toString(value, context);
  return text.isError() ? std::nullopt : Clause(text.text());
}

Clause integerClause(const Value& value, char verb) {
  const std::string notation = fmt::format("{{:{}}}", verb);
  if (value.is(Kind::Int)) return fmt::format(fmt::runtime(notation), value.asInt());
  if (value.is(Kind::Uint)) return fmt::format(fmt::runtime(notation), value.asUint());
  if (value.is(Kind::Bool) && verb == 'b') return value.asBool() ? "1" : "0";
  if (!value.isText() || (verb != 'x' && verb != 'X')) return std::nullopt;
  std::string hex;
  for (const char byte : value.text()) {
    hex += fmt::format(fmt::runtime(verb == 'x' ? "{:02x}" : "{:02X}"), static_cast<unsigned char>(byte));
  }
  return hex;
}

/// As in American English: "1,234.50".
std::string groupedText(double magnitude, int precision) {
  std::string text = fmt::format("{:.{}f}", magnitude, precision);
  for (std::size_t end = std::min(text.find('.'), text.size()); end > 3;) text.insert(end -= 3, ",");
  return text;
}

/// Such as "1.234500×10⁰³".
std::string scientificText(double magnitude) {
  constexpr std::array<std::string_view, 10> kRaised{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  const std::vector<std::string> parts = split(fmt::format("{:.6e}", magnitude), 'e');
  std::string text = parts[0] + "×10" + (parts[1].starts_with('-') ? "⁻" : "");
  for (const char digit : parts[1].substr(1)) text += kRaised.at(static_cast<std::size_t>(digit - '0'));
  return text;
}

Clause realClause(const Value& value, char verb, int precision) {
  const bool isNamed = value.is(Kind::String) && fits<"NaN|-?Infinity">(value.text());
  if (!isNamed && !value.is(Kind::Double)) return std::nullopt;
  if (precision > kMaxPrecision) throw Undecided("format() asks for more digits than crdsync allows");
  const double number = isNamed ? *parseDouble(value.text()) : value.asDouble();
  std::string text = number < 0 ? "-" : "";
  if (std::isfinite(number)) {
    text += verb == 'f' ? groupedText(std::abs(number), precision) : scientificText(std::abs(number));
  } else {
    text += std::isnan(number) ? "NaN" : "∞";
  }
  // For %e, the server takes the precision as a width.
  return verb == 'e' ? fmt::format("{:>{}}", text, precision) : text;
}

}  // namespace

Value interpolate(Arguments in, Context& context) {
  const Value failure = Value::error("format() has a clause that doesn't suit its arguments");
  std::string result;
  std::string_view rest = in[0].text();
  std::size_t used = 0;
  for (std::size_t percent = 0; (percent = rest.find('%')) != std::string_view::npos;) {
    result += rest.substr(0, percent);
    re2::StringPiece tail = pieceOf(rest.substr(percent));
    std::string digits;
    char verb = 0;
    if (!RE2::Consume(&tail, pattern<R"(%(?:\.(\d+))?([%sdfebxXo]))">(), &digits, &verb)) return failure;
    rest = viewOf(tail);
    if (verb == '%' && digits.empty()) {
      result += '%';
      continue;
    }
    const std::optional<int> precision = digits.empty() ? kDefaultPrecision : parseInteger<int>(digits);
    if (verb == '%' || !precision || used == sizeOf(in[1])) return failure;
    const Value value = elementAt(in[1], used++, context);
    Clause clause;
    if (verb == 's') {
      clause = plainClause(value, context);
    } else {
      clause = verb == 'f' || verb == 'e' ? realClause(value, verb, *precision) : integerClause(value, verb);
    }
    if (!clause) return failure;
    result += *clause;
    context.requireRoom(result.size());
  }
  return context.string(std::move(result.append(rest)));
}

Value quoteString(Arguments in, Context& context) {
  std::string result = "\"";
  for (const char byte : in[0].text()) appendEscaped(result, byte);
  return context.string(result + '"');
}

}  // namespace crdsync::cel
