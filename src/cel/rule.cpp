#include "cel/rule.h"

#include <array>

namespace crdsync::cel {

Rule::Rule(std::string_view text, bool hasOptionalOldSelf)
    : program_(text, {"self", "oldSelf"}),
      mentionsOldSelf_(program_.mentions("oldSelf")),
      hasOptionalOldSelf_(hasOptionalOldSelf) {}

Verdict Rule::check(const Shape& shape, const Json& self, const Json* oldSelf) const {
  const bool hasOld = mentionsOldSelf_ && oldSelf != nullptr && !oldSelf->is_null();
  if (mentionsOldSelf_ && !hasOld && !hasOptionalOldSelf_) return {Outcome::True};
  try {
    Context context;
    const Value old = hasOld ? shape.view(*oldSelf, context) : Value();
    const std::array inputs{shape.view(self, context),
                            hasOptionalOldSelf_ ? Value::optional(hasOld ? &old : nullptr) : old};
    const Value result = program_.evaluate(inputs, context);
    if (result.isError()) return {Outcome::Error, std::string(result.text())};
    return {result.isTrue() ? Outcome::True : Outcome::False};
  } catch (const Undecided& limit) {
    return {Outcome::Undecided, limit.what()};
  }
}

}  // namespace crdsync::cel
