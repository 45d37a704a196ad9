#pragma once

#include <optional>
#include <string>
#include <string_view>

// How a field whose name is no CEL identifier is written in a rule.
namespace crdsync::cel {

/// "x-y" becomes "x__dash__y", and "if" becomes "__if__". Nothing if no rule can name the field.
std::optional<std::string> escapeName(std::string_view name);

/// Nothing if `identifier` has an unknown escape.
std::optional<std::string> unescapeName(std::string_view identifier);

}  // namespace crdsync::cel
