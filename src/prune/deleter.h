#pragma once

#include <vector>

#include "kube/writer.h"
#include "prune/removal.h"

namespace crdsync::prune {

/// Deletes and releases as planned, dependents first. What is gone or released becomes Way::Forget; what is
/// still there after a short wait is left Pending, with everything that has to follow it.
void carryOutRemovals(const Context& context, kube::Writer& writer, Removals& removals);

}  // namespace crdsync::prune
