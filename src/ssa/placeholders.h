#pragma once

#include "core/json.h"
#include "core/object.h"

namespace crdsync::ssa {

/// The field set of the object's controllers. People's edits and earlier installs don't count: over those,
/// git wins.
Json controllersFields(const Json& live);

/// Leaves out of `object` each empty string or list that a controller has filled in `live`, which may be
/// null.
void yieldPlaceholders(const ObjectId& id, Json& object, const Json& live);

}  // namespace crdsync::ssa
