#pragma once

#include <map>

#include "kube/writer.h"
#include "sync/plan.h"

namespace crdsync::sync {

// A departed CRD is one that the set's record lists and the source lacks. If it left in the middle of a
// change, the plan has a removal for it even without --prune, which keeps the CRD and winds that change up.

std::map<ObjectId, Record::Entry> departedCrds(const std::map<ObjectId, Record::Entry>& recorded,
                                               const Targets& source);

/// Reads the request's departed CRDs, and marks or adds the removals of those that need winding up.
void planWindingUp(const Context& context, const PlanRequest& request, prune::Removals& removals);

/// Winds up the removal's CRD, and adds that to its outcome. Unless that succeeds, the CRD stays in the set.
void windUpDeparted(const Context& context, kube::Writer& writer, const Targets& source,
                    prune::Removal& removal);

/// For a diff: the removal as it is expected to turn out.
ObjectReport previewOf(const prune::Removal& removal);

}  // namespace crdsync::sync
