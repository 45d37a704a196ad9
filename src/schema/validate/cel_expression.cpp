#include "schema/validate/cel_expression.h"

#include "cel/rule.h"
#include "core/text.h"

namespace crdsync::schema {

CelExpression::CelExpression(std::string text, bool hasOptionalOldSelf)
    : text_(std::move(text)), hasOptionalOldSelf_(hasOptionalOldSelf) {}
CelExpression::~CelExpression() = default;

const cel::Rule* CelExpression::compiled() const {
  std::call_once(once_, [&] {
    try {
      compiled_ = std::make_unique<const cel::Rule>(text_, hasOptionalOldSelf_);
    } catch (const cel::CompileError& error) {
      whyNotCompiled_ = error.what();
    }
  });
  return compiled_.get();
}

bool CelExpression::mentionsOldSelf() const { return compiled() != nullptr && compiled()->mentionsOldSelf(); }

cel::Verdict CelExpression::check(const cel::Shape& shape, const Json& self, const Json* oldSelf,
                                  std::uint64_t steps) const {
  const cel::Rule* rule = compiled();
  if (rule == nullptr) return {cel::Outcome::Undecided, whyNotCompiled_};
  return rule->check(shape, self, oldSelf, steps);
}

std::string expressionOf(const Json& rule) { return trim(stringAt(rule, "rule")); }

}  // namespace crdsync::schema
