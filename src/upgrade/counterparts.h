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

/// What to do if an old name would claim a value in the goal's version that may not be the manager's. A claim
/// keeps the value while others write, but removes it when the manager itself applies without it.
enum class InDoubt { KeepOldName, DropOldName };

/// Makes the field set claim the manager's values under their names in the goal's version, and no other
/// value that has one of its old names there. False if the webhook does not show all of the new names, so
/// that a value of the manager may be left without a claim.
bool moveClaims(Json& fields, const TwoForms& forms, InDoubt inDoubt);

}  // namespace crdsync::upgrade
