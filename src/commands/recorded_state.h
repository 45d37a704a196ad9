#pragma once

#include "set/live_state.h"
#include "set/record.h"

namespace crdsync::commands {

/// Gives the report the state that the live object's annotations show.
void describeAnnotations(ObjectReport& report, const LiveState& live);
/// Gives it what the set's record knows of the object's trouble.
void describeProblem(ObjectReport& report, const Record::Problem& problem);

}  // namespace crdsync::commands
