#pragma once

#include "engine/context.h"
#include "engine/work.h"

// What a conversion webhook loses shows only once the new version is the storage version, and from then on
// every write to an object loses it. So the switch is a trial, which is undone at once if it fails.
namespace crdsync::engine {

/// For each CRD that this pass gave a new storage version behind a webhook, sends its objects through that
/// webhook in dry runs. If a value is lost, makes the old version the storage version again and holds the
/// step.
void tryStorageSwitches(const Context& context, Plan& plan);

/// Holds the step if its last trial failed, and nothing has changed that could make another one pass.
void holdIfTrialWouldFail(const Context& context, Work& crd, const Plan& plan);

}  // namespace crdsync::engine
