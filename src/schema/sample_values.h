#pragma once

#include "schema/validate/node.h"

namespace crdsync::schema {

// Values that a conversion webhook is likely to understand.

/// A valid scalar of one of these `types` if it finds any. It is neither empty nor the default, since those
/// may come back from a webhook that has dropped them.
Json scalarFor(const Node& node, Types types);
/// A value with only the required fields.
Json smallValueFor(const Node& node);
/// `value` with each string and number changed a little, where the result is valid.
Json varied(Json value, const Node& node);

inline bool isScalar(const Node& node) { return !node.types.admitsObjects() && !node.types.admitsArrays(); }

}  // namespace crdsync::schema
