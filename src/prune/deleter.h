#pragma once

#include <functional>
#include <vector>

#include "kube/writer.h"
#include "prune/removal.h"

namespace crdsync::prune {

/// Backs up a CRD whose deletion is confirmed, and calls `deleteCrd`. Or it keeps the CRD.
using BackUpCrd = std::function<void(Removal&, const std::function<void()>& deleteCrd)>;

/// Deletes and releases as planned, dependents first. What is gone or released becomes Way::Forget; what is
/// still there after a short wait is left Pending, with everything that has to follow it.
void carryOutRemovals(const Context& context, kube::Writer& writer, Removals& removals,
                      const BackUpCrd& backUp);

}  // namespace crdsync::prune
