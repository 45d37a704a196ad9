#pragma once

#include <string>

#include "engine/planning.h"

// What a conversion webhook loses shows only once the new version is the storage version, and from then on
// every write to an object loses it. So that switch is made alone first, and undone at once if it fails.
namespace crdsync::engine {

/// Runs the trial of each CRD that needs one. Its step is then held, failed, or ready to be applied.
void tryStorageSwitches(const Context& context, Plan& plan, const PlanRequest& request,
                        const std::string& commit);

/// Holds the step if its last trial failed, and nothing has changed that could make another one pass.
void holdIfTrialWouldFail(const Context& context, Work& crd, const Plan& plan);

}  // namespace crdsync::engine
