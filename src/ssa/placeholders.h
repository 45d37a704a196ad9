#pragma once

#include <vector>
#include "core/field_path.h"
#include "core/json.h"
#include "core/object.h"

namespace crdsync::ssa {

/// The field set of the object's controllers. People's edits and earlier installs don't count: over those,
/// git wins.
Json controllersFields(const Json& live);

/// Leaves out of `object` each empty string, list or map that a controller has filled in `live`, which may be
/// null, and returns where. Inside a list that has one owner, nothing tells a filled value from one that git
/// has given up, so that list is left out only if the manifest `isAsApplied`.
std::vector<FieldPath> yieldPlaceholders(const ObjectId& id, Json& object, const Json& live,
                                         bool isAsApplied);

bool hasPlaceholder(const Json& value);

}  // namespace crdsync::ssa
