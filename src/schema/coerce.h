#pragma once

#include <vector>

#include "schema/harm.h"
#include "schema/node.h"

namespace crdsync::schema {

/// What becomes of the keys that an object's schema does not know.
enum class Unknown {
  Pruned,
  KeptHere,        ///< Declared fields prune again. List items inherit this.
  KeptEverywhere,  ///< In metadata, and in a CRD with spec.preserveUnknownFields.
};

/// Prunes and defaults `value` as the server does on each read and write. Returns what was dropped.
std::vector<Harm> coerce(Json& value, const Node& schema, Unknown unknown);

}  // namespace crdsync::schema
