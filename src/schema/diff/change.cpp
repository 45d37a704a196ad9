#include "schema/diff/change.h"

#include <fmt/format.h>

#include "core/text.h"

namespace crdsync::schema {

std::string quote(const Json& value) { return abbreviate(toJsonText(value), 60); }

std::string describeEdit(std::string_view subject, const Json& before, const Json& after) {
  if (before.is_null()) return fmt::format("{} {} added", subject, quote(after));
  if (after.is_null()) return fmt::format("{} {} removed", subject, quote(before));
  if (quote(before) == quote(after)) return fmt::format("{} changed", subject);
  return fmt::format("{} changed from {} to {}", subject, quote(before), quote(after));
}

Difference unknownChange(std::string_view key) {
  return {Rule::UnknownChange, Risk::Unevaluated, fmt::format("{} changed", quote(key))};
}

}  // namespace crdsync::schema
