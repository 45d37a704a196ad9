#include <optional>

#include "cel/rule.h"
#include "fuzz/targets.h"

namespace crdsync::test {
namespace {

/// A field of each shape, named after it.
cel::ShapePtr everyShape() {
  using cel::Scalar;
  const cel::ShapePtr text = cel::scalarShape(Scalar::String);
  const cel::ShapePtr integer = cel::scalarShape(Scalar::Integer);
  return cel::objectShape({
      {"text", text},
      {"x-count", integer},
      {"number", cel::scalarShape(Scalar::Number)},
      {"bytes", cel::scalarShape(Scalar::Bytes)},
      {"duration", cel::scalarShape(Scalar::Duration)},
      {"time", cel::scalarShape(Scalar::DateTime)},
      {"list", cel::listShape(cel::nullableShape(cel::scalarShape(Scalar::IntOrString)))},
      {"set", cel::setShape(integer)},
      {"keyed", cel::keyedListShape(cel::objectShape({{"name", text}, {"port", integer}}), {"name"})},
      {"map", cel::mapShape(text)},
      {"untyped", cel::untypedShape()},
  });
}

}  // namespace

void fuzzCel(std::string_view input) {
  constexpr std::string_view kSeparator = "\n---\n";
  static const cel::ShapePtr shape = everyShape();
  const std::size_t end = input.find(kSeparator);
  std::optional<cel::Rule> rule;
  Json self = Json::object();
  try {
    rule.emplace(input.substr(0, end));
    if (end != std::string_view::npos) self = parseJson(input.substr(end + kSeparator.size()));
  } catch (const Error&) {
    return;
  }
  const cel::Verdict verdict = rule->check(*shape, self, &self);
  const bool ran = verdict.outcome == cel::Outcome::True || verdict.outcome == cel::Outcome::False;
  if (ran != verdict.reason.empty()) throw std::logic_error("a verdict and its reason disagree");
}

}  // namespace crdsync::test
