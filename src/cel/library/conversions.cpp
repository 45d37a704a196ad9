#include "cel/library/conversions.h"

#include <cmath>
#include <utility>

#include "cel/library/functions.h"
#include "cel/runtime/arithmetic.h"
#include "cel/text/numbers.h"
#include "cel/text/patterns.h"
#include "cel/text/utf8.h"
#include "cel/time/notation.h"

namespace crdsync::cel {
namespace {

Value unconvertible() { return Value::error("a value can't be converted to that type"); }

Value toInt(Arguments in, Context& /*context*/) {
  const Value& value = in[0];
  switch (value.kind()) {
    case Kind::Int:
    case Kind::Duration:
      return Value::integer(value.asInt());
    case Kind::Uint:
      if (!std::in_range<std::int64_t>(value.asUint())) return unconvertible();
      return Value::integer(static_cast<std::int64_t>(value.asUint()));
    case Kind::Double:
      if (std::isnan(value.asDouble()) || std::abs(value.asDouble()) >= 0x1p63) return unconvertible();
      return Value::integer(static_cast<std::int64_t>(value.asDouble()));
    case Kind::String: {
      const auto number = parseInteger<std::int64_t>(value.text());
      return number ? Value::integer(*number) : unconvertible();
    }
    case Kind::Timestamp:
      return Value::integer(value.instant().seconds);
    default:
      return Value::noOverload();
  }
}

Value toUint(Arguments in, Context& /*context*/) {
  const Value& value = in[0];
  switch (value.kind()) {
    case Kind::Uint:
      return value;
    case Kind::Int:
      return value.asInt() < 0 ? unconvertible() : Value::natural(static_cast<std::uint64_t>(value.asInt()));
    case Kind::Double:
      if (std::isnan(value.asDouble()) || value.asDouble() < 0 || value.asDouble() >= 0x1p64) {
        return unconvertible();
      }
      return Value::natural(static_cast<std::uint64_t>(value.asDouble()));
    case Kind::String: {
      const auto number = parseInteger<std::uint64_t>(value.text());
      return number ? Value::natural(*number) : unconvertible();
    }
    default:
      return Value::noOverload();
  }
}

Value toDouble(Arguments in, Context& /*context*/) {
  const Value& value = in[0];
  if (value.is(Kind::Int)) return Value::real(static_cast<double>(value.asInt()));
  if (value.is(Kind::Uint)) return Value::real(static_cast<double>(value.asUint()));
  if (!value.is(Kind::String)) return value.is(Kind::Double) ? value : Value::noOverload();
  const std::optional<double> number = parseDouble(value.text());
  return number ? Value::real(*number) : unconvertible();
}

Value textToBool(Arguments in, Context& /*context*/) {
  if (fits<"1|t|T|true|True|TRUE">(in[0].text())) return Value::boolean(true);
  return fits<"0|f|F|false|False|FALSE">(in[0].text()) ? Value::boolean(false) : unconvertible();
}

Value textToDuration(Arguments in, Context& /*context*/) {
  const std::optional<std::int64_t> nanos = parseDuration(in[0].text());
  return nanos ? Value::duration(*nanos) : unconvertible();
}

Value textToTimestamp(Arguments in, Context& /*context*/) {
  const std::optional<Instant> time = parseTimestamp(in[0].text());
  return time ? checkedTimestamp(*time) : unconvertible();
}

Value typeOf(Arguments in, Context& /*context*/) {
  if (in[0].isUntypedZero()) throw Undecided("the type of an empty list's sum is not known");
  return Value::type(in[0].kind());
}

Value unchanged(Arguments in, Context& /*context*/) { return in[0]; }

}  // namespace

Value toString(const Value& value, Context& context) {
  switch (value.kind()) {
    case Kind::String:
      return value;
    case Kind::Bytes:
      return isUtf8(value.text()) ? Value::string(value.text()) : unconvertible();
    case Kind::Bool:
      return Value::string(value.asBool() ? "true" : "false");
    case Kind::Int:
      return context.string(std::to_string(value.asInt()));
    case Kind::Uint:
      return context.string(std::to_string(value.asUint()));
    case Kind::Double:
      return context.string(shortestText(value.asDouble()));
    case Kind::Duration:
      return context.string(durationText(value.asInt()));
    case Kind::Timestamp:
      return context.string(timestampText(value.instant()));
    default:
      return Value::noOverload();
  }
}

Library conversionLibrary() {
  using enum Kind;
  using enum Style;
  Library library{
      {Function, "int", {Any}, toInt},
      {Function, "uint", {Any}, toUint},
      {Function, "double", {Any}, toDouble},
      {Function, "bool", {Bool}, unchanged},
      {Function, "bool", {String}, textToBool},
      {Function, "bytes", {Bytes}, unchanged},
      {Function, "bytes", {String}, [](Arguments in, Context&) { return Value::bytes(in[0].text()); }},
      {Function, "duration", {Duration}, unchanged},
      {Function, "duration", {String}, textToDuration},
      {Function, "timestamp", {Timestamp}, unchanged},
      {Function, "timestamp", {String}, textToTimestamp},
      {Function,
       "timestamp",
       {Int},
       [](Arguments in, Context&) { return checkedTimestamp({in[0].asInt()}); }},
      {Function, "dyn", {Any}, unchanged},
      {Function, "type", {Any}, typeOf},
  };
  const auto asText = [](Arguments in, Context& context) { return toString(in[0], context); };
  for (const Kind kind : {String, Bytes, Bool, Int, Uint, Double, Duration, Timestamp}) {
    library.push_back({Function, "string", {kind}, asText});
  }
  return library;
}

}  // namespace crdsync::cel
