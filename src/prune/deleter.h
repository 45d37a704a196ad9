#pragma once

#include <functional>
#include <vector>

#include "kube/writer.h"
#include "prune/removal.h"

namespace crdsync::prune {

/// Called right before a CRD whose deletion is confirmed goes. It may keep it.
using BackUpCrd = std::function<void(Removal&)>;

/// Deletes and releases as planned, dependents first. What is gone or released becomes Way::Forget; what is
/// still there after a short wait is left Pending, with everything that has to follow it.
void carryOutRemovals(const Context& context, kube::Writer& writer, Removals& removals,
                      const BackUpCrd& backUp);

}  // namespace crdsync::prune
