#pragma once

#include "schema/validate/node.h"

namespace crdsync::schema {

// Values that a conversion webhook is likely to understand.

/// A scalar of one of these `types`, by preference a valid one. It is neither empty nor the default.
Json scalarFor(const Node& node, Types types);
/// A value with only the required fields.
Json smallValueFor(const Node& node);
/// `value` with each of its scalars changed, by preference a little and to a valid one.
Json varied(Json value, const Node& node);

inline bool isScalar(const Node& node) { return !node.types.admitsObjects() && !node.types.admitsArrays(); }

}  // namespace crdsync::schema
