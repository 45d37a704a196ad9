#pragma once

#include <functional>
#include <optional>

#include "core/json.h"
#include "schema/validate/node.h"

namespace crdsync::upgrade {

/// One object in the version that a manager wrote, and in the version that its entry is to name.
struct TwoForms {
  const Json& written;
  const schema::Node& writtenRoot;
  const Json& goal;
  const schema::Node& goalRoot;
  /// Converts a variant of `written` to the goal's version. Nothing if the webhook refuses it.
  std::function<std::optional<Json>(const Json& variant)> convert;
};

/// What to do where it stays open whether a value is the manager's. A claim keeps the value while others
/// write, but removes it when the manager itself applies without it.
enum class InDoubt { Claim, Leave };

/// Makes the field set claim the manager's values under their names in the goal's version, and no other
/// value that has one of its old names there. False if the webhook does not show the new names.
bool moveClaims(Json& fields, const TwoForms& forms, InDoubt inDoubt);

}  // namespace crdsync::upgrade
