#pragma once

#include <vector>

#include "schema/diff/change.h"

namespace crdsync::schema {

/// Compares two normalized specs, except for their versions.
std::vector<Difference> compareSpecSettings(const Json& before, const Json& after);

/// Compares two normalized entries of spec.versions, except for their schemas, storage flags and scale.
std::vector<Difference> compareVersionSettings(const Json& before, const Json& after);

}  // namespace crdsync::schema
