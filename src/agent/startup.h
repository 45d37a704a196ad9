#pragma once

#include <string>

#include "core/manifest.h"
#include "engine/context.h"

// How an agent that has applied nothing itself can tell that its controller may start. These only read.
namespace crdsync::agent {

/// Whether the cluster has the revision's CRDs as the revision has them, and serves them.
bool revisionIsServed(const engine::Context& context, const Revision& revision);

/// Whether the set's record shows that this source was served before, and those CRDs still are.
bool wasServedBefore(const engine::Context& context, const std::string& source);

}  // namespace crdsync::agent
