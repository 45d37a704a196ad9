#pragma once

#include <string>

#include "engine/context.h"
#include "engine/work.h"

namespace crdsync::engine {

/// Finishes the retirement of a CRD's old versions, once its first phase is applied and served. Each part can
/// be repeated, so it resumes after a kill. Throws RemoteError, or leaves the step
/// held if the conversion webhook turns out to lose data.
void retireVersions(const Context& context, Work& work, const std::string& commit);

/// Rewrites a CRD's objects in its storage version and trims storedVersions, unless that would lose data.
ObjectReport migrate(const Context& context, const std::string& crdName);

}  // namespace crdsync::engine
