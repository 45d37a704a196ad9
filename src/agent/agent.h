#pragma once

#include "crdsync/options.h"
#include "crdsync/source.h"
#include "engine/context.h"

namespace crdsync::agent {

/// Keeps the set in line with the source until `context.stop`. Throws Error only if it can't start.
void run(const engine::Context& context, const Source& source, const AgentOptions& options);

}  // namespace crdsync::agent
