#pragma once

#include <vector>

#include "schema/crd.h"
#include "schema/diff/change.h"

namespace crdsync::schema {

/// The differences between the schemas of two versions.
std::vector<Change> diffSchemas(const Version& before, const Version& after);

/// Whether every value that one branch of allOf, anyOf, oneOf or not admits is sure to pass the other.
bool implies(const Json& branch, const Json& otherBranch);

}  // namespace crdsync::schema
