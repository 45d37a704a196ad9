#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cel/errors.h"

namespace crdsync::cel {

class ListView;
class MapView;

enum class Kind : std::uint8_t {
  Null,
  Bool,
  Int,
  Uint,
  Double,
  String,
  Bytes,
  Duration,
  Timestamp,
  List,
  Map,
  Optional,
  Type,
  Url,
  Quantity,
  Ip,
  Cidr,
  Semver,
  Format,
  Pattern,  ///< A regular expression that was compiled with the rule.
  Error,
  Any,  ///< Only in the parameters of a function.
};

/// The name of the type in CEL.
std::string_view nameOf(Kind kind);
std::optional<Kind> kindNamed(std::string_view name);

struct Instant {
  std::int64_t seconds = 0;  ///< Since 1970.
  std::int32_t nanos = 0;
  std::int32_t offset = 0;  ///< Seconds east of UTC, as written. Only string() shows it.
};

/// The content of a value of one of the libraries' own types.
class Opaque {
 public:
  virtual ~Opaque() = default;
  /// `other` is of the same kind.
  [[nodiscard]] virtual bool equals(const Opaque& other) const = 0;
  /// If not, `==` fails to run with this on its right.
  [[nodiscard]] virtual bool canBeComparedTo() const { return true; }
};

/// Three words that own nothing. What they point to belongs to the input, the Program or the Context.
class Value {
 public:
  Value() = default;

  static Value boolean(bool truth) { return {Kind::Bool, {.integer = truth ? 1 : 0}}; }
  static Value integer(std::int64_t number) { return {Kind::Int, {.integer = number}}; }
  static Value count(std::size_t number) { return integer(static_cast<std::int64_t>(number)); }
  static Value natural(std::uint64_t number) { return {Kind::Uint, {.natural = number}}; }
  static Value real(double number) { return {Kind::Double, {.real = number}}; }
  static Value string(std::string_view text) { return span(Kind::String, text); }
  static Value bytes(std::string_view data) { return span(Kind::Bytes, data); }
  static Value duration(std::int64_t nanos) { return {Kind::Duration, {.integer = nanos}}; }
  static Value timestamp(Instant time) {
    return {Kind::Timestamp, {.integer = time.seconds}, {.time = {time.nanos, time.offset}}};
  }
  static Value list(const ListView& view, const void* data) {
    return {Kind::List, {.data = data}, {.list = &view}};
  }
  static Value map(const MapView& view, const void* data) {
    return {Kind::Map, {.data = data}, {.map = &view}};
  }
  /// Null gives the empty optional.
  static Value optional(const Value* content) { return {Kind::Optional, {.data = content}}; }
  static Value none() { return optional(nullptr); }
  static Value type(Kind kind) { return {Kind::Type, {.integer = static_cast<std::int64_t>(kind)}}; }
  /// `bytes` is the length of the text that it was made from, if that has no bound.
  static Value opaque(Kind kind, const Opaque& content, std::size_t bytes = 0) {
    return {kind, {.data = &content}, {.size = bytes}};
  }
  static Value error(FixedText message) { return span(Kind::Error, message.text); }
  /// For a message made from the rule's text alone.
  static Value errorInRule(const std::string& message) { return span(Kind::Error, message); }
  static Value noOverload() { return error("no such overload"); }
  /// The sum of an empty list: an int, unless what it is used with calls for another type.
  static Value untypedZero() { return {Kind::Int, {.integer = 0}, {.size = 1}}; }

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is(Kind kind) const { return kind_ == kind; }
  [[nodiscard]] bool isError() const { return is(Kind::Error); }
  [[nodiscard]] bool isTrue() const { return is(Kind::Bool) && asBool(); }
  [[nodiscard]] bool isFalse() const { return is(Kind::Bool) && !asBool(); }
  [[nodiscard]] bool isNumber() const { return is(Kind::Int) || is(Kind::Uint) || is(Kind::Double); }
  [[nodiscard]] bool isText() const { return is(Kind::String) || is(Kind::Bytes); }
  [[nodiscard]] bool isUntypedZero() const { return is(Kind::Int) && second_.size == 1; }

  /// How much one pass over a string, bytes or a library's value reads.
  [[nodiscard]] std::size_t bytesToRead() const {
    return isText() || is(Kind::Url) || is(Kind::Semver) || is(Kind::Quantity) ? second_.size : 0;
  }

  [[nodiscard]] bool asBool() const { return first_.integer != 0; }
  /// Of an int, or the nanoseconds of a duration.
  [[nodiscard]] std::int64_t asInt() const { return first_.integer; }
  [[nodiscard]] std::uint64_t asUint() const { return first_.natural; }
  [[nodiscard]] double asDouble() const { return first_.real; }
  /// Of a string, bytes or an error.
  [[nodiscard]] std::string_view text() const { return {static_cast<const char*>(data()), second_.size}; }
  [[nodiscard]] Instant instant() const { return {first_.integer, second_.time.nanos, second_.time.offset}; }
  [[nodiscard]] Kind asType() const { return static_cast<Kind>(first_.integer); }
  /// What an optional holds, or null.
  [[nodiscard]] const Value* content() const { return static_cast<const Value*>(data()); }
  template <class T>
  [[nodiscard]] const T& as() const {
    return static_cast<const T&>(*static_cast<const Opaque*>(data()));
  }
  [[nodiscard]] const ListView& listView() const { return *second_.list; }
  [[nodiscard]] const MapView& mapView() const { return *second_.map; }
  /// What the view of a list or map was paired with.
  [[nodiscard]] const void* data() const { return first_.data; }

 private:
  union First {
    std::int64_t integer;
    std::uint64_t natural;
    double real;
    const void* data;
  };
  struct Fraction {
    std::int32_t nanos;
    std::int32_t offset;
  };
  union Second {
    std::size_t size;
    Fraction time;
    const ListView* list;
    const MapView* map;
  };

  Value(Kind kind, First first, Second second = {}) : kind_(kind), first_(first), second_(second) {}
  static Value span(Kind kind, std::string_view text) {
    return {kind, {.data = text.data()}, {.size = text.size()}};
  }

  Kind kind_ = Kind::Null;
  First first_{};
  Second second_{};
};

}  // namespace crdsync::cel
