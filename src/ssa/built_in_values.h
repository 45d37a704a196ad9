#pragma once

#include <string>

#include "core/json.h"

// What the server does to the values of built-in kinds, for when it can't be asked.
namespace crdsync::ssa {

/// Whether the server would give a field of this name this value if it were left out.
bool isBuiltInDefault(const std::string& name, const Json& value);

/// What the server puts in the place of this field of a `spec`. Null if nothing, or if that depends on the
/// kind.
Json specDefault(const std::string& name);

/// Whether both are the same quantity, which the server respells: 0.5 becomes "500m".
bool isSameQuantity(const std::string& parentName, const std::string& name, const Json& live,
                    const Json& desired);

}  // namespace crdsync::ssa
