#pragma once

#include <string>
#include <vector>

#include "schema/validate/harm.h"
#include "schema/validate/node.h"

namespace crdsync::schema {

/// The CEL rules that `value` does not pass when it is written over `old`, which is null for a new object.
/// Both have been coerced, and `root` has been through prepareCelRules.
std::vector<Harm> validateCelRules(const Json& value, const Json* old, const Node& root,
                                   ServerVersion server);

/// The failure of a CEL rule, and what it means for the objects that are stored with it.
std::string explainCelFailure(const Harm& failure);

}  // namespace crdsync::schema
