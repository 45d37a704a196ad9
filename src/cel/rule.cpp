#include "cel/rule.h"

#include <array>

namespace crdsync::cel {

Rule::Rule(std::string_view text, bool hasOptionalOldSelf)
    : program_(text, {"self", "oldSelf"}),
      mentionsOldSelf_(program_.mentions("oldSelf")),
      hasOptionalOldSelf_(hasOptionalOldSelf) {}

Verdict Rule::check(const Shape& shape, const Json& self, const Json* oldSelf, std::uint64_t steps) const {
  const bool hasOld = mentionsOldSelf_ && oldSelf != nullptr && !oldSelf->is_null();
  if (mentionsOldSelf_ && !hasOld && !hasOptionalOldSelf_) return {Outcome::True};
  Context context(steps);
  const auto verdict = [&](Outcome outcome, std::string_view reason) {
    return Verdict{outcome, std::string(reason), steps - context.stepsLeft()};
  };
  try {
    const Value old = hasOld ? shape.view(*oldSelf, context) : Value();
    const std::array inputs{shape.view(self, context),
                            hasOptionalOldSelf_ ? Value::optional(hasOld ? &old : nullptr) : old};
    const Value result = program_.evaluate(inputs, context);
    if (result.isError()) return verdict(Outcome::Error, result.text());
    return verdict(result.isTrue() ? Outcome::True : Outcome::False, "");
  } catch (const Undecided& limit) {
    return verdict(Outcome::Undecided, limit.what());
  }
}

}  // namespace crdsync::cel
