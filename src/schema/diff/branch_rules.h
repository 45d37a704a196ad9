#pragma once

#include <string>
#include <vector>

#include "schema/diff/change.h"

namespace crdsync::schema {

/// Compares allOf, anyOf, oneOf and not. A change is breaking unless it provably admits all it did before.
void compareBranches(const Json& before, const Json& after, const FieldPath& path,
                     std::vector<Change>& changes);

}  // namespace crdsync::schema
