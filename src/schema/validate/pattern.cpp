#include "schema/validate/pattern.h"

#include <re2/re2.h>

#include "core/input_limits.h"

namespace crdsync::schema {

struct Pattern::Compiled : RE2 {
  using RE2::RE2;
};

Pattern::Pattern(std::string text) : text_(std::move(text)) {}
Pattern::~Pattern() = default;

std::optional<bool> Pattern::matches(const std::string& value) const {
  std::call_once(once_, [&] {
    RE2::Options options(RE2::Quiet);
    // Go keeps a Unicode class as one instruction where RE2 spells out its bytes, so the default is too
    // little.
    options.set_max_mem(limits::kPatternBytes);
    compiled_ = std::make_unique<Compiled>(text_, options);
  });
  return compiled_->ok() ? std::optional(RE2::PartialMatch(value, *compiled_)) : std::nullopt;
}

std::shared_ptr<const Pattern> Patterns::find(const std::string& text) {
  if (text.empty()) return nullptr;
  const std::scoped_lock lock(mutex_);
  auto& pattern = known_[text];
  if (!pattern) pattern = std::make_shared<const Pattern>(text);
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
