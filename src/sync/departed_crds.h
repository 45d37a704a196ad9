#pragma once

#include <map>
#include <string>

#include "kube/writer.h"
#include "sync/plan.h"

namespace crdsync::sync {

// If a CRD left the source in the middle of a change, the plan has a removal for it even without --prune,
// which keeps the CRD and winds that change up.

/// The CRDs among the set's objects that the source lacks.
DepartedCrds departedCrds(const std::map<ObjectId, Record::Entry>& objects, const Targets& source);
/// The same, telling apart those of another source than the one with this description.
DepartedCrds departedCrds(const Record& record, const Targets& source, const std::string& description);

/// Reads the request's departed CRDs, and marks or adds the removals of those that need winding up.
void findUnfinishedChanges(const Context& context, const PlanRequest& request, prune::Removals& removals);

/// Winds up the CRDs that are so marked and stay, and adds that to their outcomes. Unless it succeeds, the
/// CRD stays in the set. Without a writer it only works out the outcomes.
void windUpDeparted(const Context& context, kube::Writer* writer, const Targets& source,
                    prune::Removals& removals);

}  // namespace crdsync::sync
