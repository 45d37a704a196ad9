#pragma once

#include <vector>

#include "schema/crd.h"
#include "schema/validate/harm.h"
#include "schema/validate/node.h"

namespace crdsync::schema {

/// Prunes and defaults `value` as the server does on each read and write. Returns what was dropped.
std::vector<Harm> coerce(Json& value, const Node& schema, Unknown unknown);

/// Only prunes it, as the server does to the result of a conversion.
void prune(Json& value, const Node& schema, Unknown unknown);

}  // namespace crdsync::schema
