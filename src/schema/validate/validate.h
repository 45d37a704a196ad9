#pragma once

#include <vector>

#include "schema/validate/harm.h"
#include "schema/validate/node.h"

namespace crdsync::schema {

/// Why the server would refuse `value`, which has been coerced. validateCelRules has the rest.
std::vector<Harm> validate(const Json& value, const Node& schema);

}  // namespace crdsync::schema
