#include <algorithm>
#include <limits>

#include "cel/json/raw.h"
#include "cel/json/shape.h"
#include "cel/text/patterns.h"
#include "cel/time/notation.h"
#include "core/encoding.h"

namespace crdsync::cel {
namespace {

Value integerIn(const Json& json) {
  const bool isTooLarge =
      json.is_number_unsigned() && !std::in_range<std::int64_t>(json.get<std::uint64_t>());
  return json.is_number_integer() && !isTooLarge ? Value::integer(json.get<std::int64_t>()) : wrongType();
}

/// The server validates the standard alphabet, and then decodes the one for URLs.
Value bytesIn(std::string text, Context& context) {
  std::erase_if(text, [](char letter) { return letter == '\r' || letter == '\n'; });
  if (!fits<R"(([\w-]{4})*([\w-]{2}==|[\w-]{3}=)?)">(text)) return wrongType();
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  std::optional<std::string> bytes = fromBase64(text);
  return bytes ? context.bytes(std::move(*bytes)) : wrongType();
}

class ScalarShape final : public Shape {
 public:
  explicit ScalarShape(Scalar type) : type_(type) {}

  Value view(const Json& json, Context& context) const override {
    if (json.is_string()) return viewText(json.get_ref<const std::string&>(), context);
    if (type_ == Scalar::Integer || type_ == Scalar::IntOrString) return integerIn(json);
    if (type_ == Scalar::Number && json.is_number()) return Value::real(json.get<double>());
    return type_ == Scalar::Boolean && json.is_boolean() ? Value::boolean(json.get<bool>()) : wrongType();
  }

 private:
  Value viewText(const std::string& text, Context& context) const {
    if (type_ == Scalar::String || type_ == Scalar::IntOrString) return Value::string(text);
    context.spendOnBytes(text.size());
    if (type_ == Scalar::Bytes) return bytesIn(text, context);
    if (type_ == Scalar::Duration) {
      const std::optional<std::int64_t> nanos = parseLooseDuration(text);
      return nanos ? Value::duration(*nanos) : wrongType();
    }
    std::optional<Instant> time;
    if (type_ == Scalar::Date) time = parseDate(text);
    if (type_ == Scalar::DateTime) time = parseLooseTimestamp(text);
    return time ? Value::timestamp(*time) : wrongType();
  }

  Scalar type_;
};

class NullableShape final : public Shape {
 public:
  explicit NullableShape(ShapePtr otherwise) : otherwise_(std::move(otherwise)) {}

  Value view(const Json& json, Context& context) const override {
    return json.is_null() ? Value() : otherwise_->view(json, context);
  }

 private:
  ShapePtr otherwise_;
};

}  // namespace

ShapePtr scalarShape(Scalar type) { return std::make_shared<ScalarShape>(type); }

ShapePtr nullableShape(ShapePtr otherwise) { return std::make_shared<NullableShape>(std::move(otherwise)); }

}  // namespace crdsync::cel
