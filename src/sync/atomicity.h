#pragma once

#include <optional>

#include "sync/plan.h"

namespace crdsync::sync {

// An atomic source moves as a whole. Nothing here does I/O.

/// Why the rest must wait, if an object with this outcome stands in its way. A CRD that could not be judged
/// does.
std::optional<Outcome> holdOnTheRest(const ObjectId& id, const Outcome& outcome);

/// Whether the step waits with the rest. One that only repairs drift does not, since it brings nothing new.
inline bool movesWithTheRest(const Step& step) { return step.writes && !step.drifted; }

/// Holds all that the plan would write, if any part of it is held.
void holdTogether(Plan& plan);

}  // namespace crdsync::sync
