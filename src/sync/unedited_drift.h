#pragma once

#include <vector>

#include "set/step.h"

namespace crdsync::sync {

/// Asks the server about each object that differs from its manifest although nobody seems to have edited it.
/// A restored backup is put right by an apply. What the server or admission drops or rewrites is not, so
/// such a step is left with a message and no write.
void examineUneditedDrift(const Context& context, std::vector<Step>& steps);

}  // namespace crdsync::sync
