#include "cel/library/regex.h"

#include <algorithm>

#include "cel/library/functions.h"
#include "cel/runtime/collections.h"
#include "cel/text/patterns.h"
#include "cel/text/utf8.h"
#include "core/text.h"

namespace crdsync::cel {
namespace {

struct CompiledPattern final : Opaque {
  explicit CompiledPattern(std::string_view text)
      : expression(std::make_unique<RE2>(pieceOf(text), RE2::Quiet)) {}
  [[nodiscard]] bool equals(const Opaque& other) const override { return this == &other; }

  std::unique_ptr<const RE2> expression;
};

/// The first match that starts at `from` or later.
std::optional<std::string_view> nextMatch(const RE2& expression, std::string_view text, std::size_t from) {
  re2::StringPiece match;
  if (!expression.Match(pieceOf(text), from, text.size(), RE2::UNANCHORED, &match, 1)) return std::nullopt;
  return viewOf(match);
}

Value matchesPattern(const RE2& expression, Arguments in, Context& /*context*/) {
  return Value::boolean(RE2::PartialMatch(pieceOf(in[0].text()), expression));
}

Value findFirst(const RE2& expression, Arguments in, Context& /*context*/) {
  return Value::string(nextMatch(expression, in[0].text(), 0).value_or(""));
}

Value findEvery(const RE2& expression, Arguments in, Context& context) {
  const std::string_view text = in[0].text();
  const std::int64_t limit = in.size() == 3 ? in[2].asInt() : -1;
  std::vector<Value> matches;
  std::size_t lastEnd = std::string_view::npos;
  for (std::size_t from = 0; from <= text.size() && std::ssize(matches) != limit;) {
    const std::optional<std::string_view> match = nextMatch(expression, text, from);
    if (!match) break;
    // Each search may read to the end of the text, but few do.
    context.spend(1 + (text.size() - from) / (64 * kBytesPerStep));
    const std::size_t end = static_cast<std::size_t>(match->data() - text.data()) + match->size();
    // Go skips an empty match that touches the one before.
    if (end != lastEnd) append(matches, Value::string(*match), context);
    lastEnd = end;
    from = match->empty() ? nextCharacter(text, end) : end;
  }
  return makeList(std::move(matches), context);
}

/// The second argument is still a string if it was not known when the rule was compiled.
template <auto Search>
Value withPattern(Arguments in, Context& context) {
  const Value compiled = in[1].is(Kind::String) ? compilePattern(in[1].text(), context) : in[1];
  if (compiled.isError()) return compiled;
  const RE2& expression = *compiled.as<CompiledPattern>().expression;
  // The server goes by the length of the pattern, and our own work by the size of its program.
  const std::size_t weight = std::max((expression.pattern().size() + 3) / 4,
                                      static_cast<std::size_t>(expression.ProgramSize()) / 32);
  context.spend((1 + in[0].text().size() / kBytesPerStep) * weight);
  return Search(expression, in, context);
}

}  // namespace

Value compilePattern(std::string_view text, Context& context) {
  constexpr std::size_t kBytesPerInstruction = 64;
  CompiledPattern compiled(text);
  if (compiled.expression->error_code() == RE2::ErrorBadPerlOp) {
    // Go has this spelling of a named group, and RE2 only since 2023.
    compiled = CompiledPattern(replaceAll(std::string(text), "(?<", "(?P<"));
  }
  if (compiled.expression->error_code() == RE2::ErrorPatternTooLarge) {
    throw Undecided("a regular expression is larger than crdsync allows");
  }
  if (!compiled.expression->ok()) return Value::error("invalid regular expression");
  const std::size_t size = text.size() + static_cast<std::size_t>(compiled.expression->ProgramSize());
  return Value::opaque(Kind::Pattern, context.keep(std::move(compiled), size * kBytesPerInstruction));
}

Library regexLibrary() {
  using enum Kind;
  using enum Style;
  return {
      {Function, "matches", {String, Pattern}, withPattern<matchesPattern>},
      {Method, "matches", {String, Pattern}, withPattern<matchesPattern>},
      {Method, "find", {String, Pattern}, withPattern<findFirst>},
      {Method, "findAll", {String, Pattern}, withPattern<findEvery>},
      {Method, "findAll", {String, Pattern, Int}, withPattern<findEvery>},
  };
}

}  // namespace crdsync::cel
