#pragma once

#include <set>

#include "prune/owners.h"

namespace crdsync::prune {

/// Lists the objects that hold data and that `doomed` could own, and reads their chains of owners. No index
/// leads from an owner to its dependents, so it goes upwards. Throws RemoteError if a list fails, and for a
/// passing fault.
OwnerGraph readOwners(const Context& context, const std::set<ObjectId>& doomed);

}  // namespace crdsync::prune
