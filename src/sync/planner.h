#pragma once

#include <map>
#include <set>
#include <vector>

#include "safety/excuses.h"
#include "source/revisions.h"
#include "sync/plan.h"

namespace crdsync::sync {

/// Observes the cluster and decides on everything. It serves every command.
Plan makePlan(const Context& context, const PlanRequest& request);

/// Reads these objects from the cluster, and plans each by itself. `setSize` is how many objects the set has.
std::vector<Step> observe(const Context& context, const std::vector<const Target*>& targets,
                          std::size_t setSize);

/// The entries of the record that the source no longer has and does not hide.
std::map<ObjectId, Record::Entry> leavingObjects(const Record& record, const Targets& source,
                                                 const source::SourceTraits& traits);

/// Asks for those entries to be pruned, within the bounds that the record gives.
void requestPruning(PlanRequest& request, const Record& record, const source::SourceTraits& traits);

/// The CRDs whose change rewrites every object, as far as the plan shows yet. None if the plan must be
/// carried out by one pass.
std::set<ObjectId> migrationsToKeep(const Plan& plan, const PlanRequest& request);

/// What the plan does that may excuse a change of a CRD. Valid while the arguments are.
safety::Excuses excusesOf(const Context& context, const Plan& plan, const PlanRequest& request);

}  // namespace crdsync::sync
