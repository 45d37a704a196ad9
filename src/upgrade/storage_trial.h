#pragma once

#include <string>

#include "kube/writer.h"
#include "safety/excuses.h"

// What a conversion webhook loses shows only once the new version is the storage version, and from then on
// every write to an object loses it. So that switch is made alone first, and undone at once if it fails.
namespace crdsync::upgrade {

/// Runs the step's trial. The result is then held, or ready for the CRD to be applied. Throws RemoteError.
void runTrial(const Context& context, kube::Writer& writer, const Step& step, const std::string& commit,
              safety::Excuses& excuses, StepResult& result);

/// Holds the step if its last trial failed, and nothing has changed that could make another one pass.
void holdIfTrialWouldFail(const Context& context, Step& step, const safety::Excuses& excuses);

}  // namespace crdsync::upgrade
