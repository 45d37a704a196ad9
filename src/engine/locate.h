#pragma once

#include "core/manifest.h"
#include "engine/context.h"
#include "engine/work.h"

namespace crdsync::engine {

/// Finds each manifest's resource, from the revision's own CRDs or from discovery, and so its namespace.
/// Throws Error if two manifests turn out to be the same object.
Locations locate(const Context& context, const Revision& revision);

}  // namespace crdsync::engine
