#pragma once

#include "core/json.h"
#include "ssa/field_set.h"

namespace crdsync::ssa {

/// Whether `stored` has every value of `applied`, as the server is known to store them. A field that only
/// `stored` has may be a default, so it counts only in a selector.
bool storesAll(const Json& stored, const Json& applied, Kind kind);

}  // namespace crdsync::ssa
