#pragma once

#include <vector>

#include "engine/context.h"
#include "engine/work.h"

namespace crdsync::engine {

/// Deletes and releases as planned, dependents first. What is gone or released becomes Way::Forget; what is
/// still there after a short wait is left Pending, with everything that has to follow it.
void carryOutRemovals(const Context& context, std::vector<Deletion>& deletions);

}  // namespace crdsync::engine
