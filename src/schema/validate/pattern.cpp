#include "schema/validate/pattern.h"

#include <re2/re2.h>

#include <algorithm>

#include "core/input_limits.h"

namespace crdsync::schema {

struct Pattern::Compiled : RE2 {
  using RE2::RE2;
};

Pattern::Pattern(std::string text, std::shared_ptr<std::atomic<std::size_t>> compiledSoFar)
    : text_(std::move(text)), compiledSoFar_(std::move(compiledSoFar)) {}
Pattern::~Pattern() = default;

std::optional<bool> Pattern::matches(const std::string& value) const {
  std::call_once(once_, [&] {
    if (*compiledSoFar_ > limits::kPatternInstructions) return;
    RE2::Options options(RE2::Quiet);
    // Go keeps a Unicode class as one instruction where RE2 spells out its bytes, so the default is too
    // little.
    options.set_max_mem(limits::kPatternBytes);
    compiled_ = std::make_unique<Compiled>(text_, options);
    // One that is too large has taken its time as well.
    *compiledSoFar_ += compiled_->error_code() == RE2::ErrorPatternTooLarge
                           ? limits::kPatternInstructions / 4
                           : static_cast<std::size_t>(std::max(compiled_->ProgramSize(), 0));
  });
  return compiled_ && compiled_->ok() ? std::optional(RE2::PartialMatch(value, *compiled_)) : std::nullopt;
}

std::shared_ptr<const Pattern> Patterns::find(const std::string& text) {
  if (text.empty()) return nullptr;
  const std::scoped_lock lock(mutex_);
  auto& pattern = known_[text];
  if (!pattern) pattern = std::make_shared<const Pattern>(text, compiledSoFar_);
  return pattern;
}

std::shared_ptr<const CelExpression> Patterns::findExpression(const std::string& text,
                                                              bool hasOptionalOldSelf) {
  const std::scoped_lock lock(mutex_);
  auto& expression = expressions_[{text, hasOptionalOldSelf}];
  if (!expression) expression = std::make_shared<const CelExpression>(text, hasOptionalOldSelf);
  return expression;
}

}  // namespace crdsync::schema
