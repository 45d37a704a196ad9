#pragma once

#include <map>
#include <string>
#include <vector>

#include "crdsync/report.h"
#include "manifest/manifest.h"
#include "set/context.h"

namespace crdsync::commands {

// What a diff says about the charts that Flux and Argo CD apply.

/// A warning for each release that could not be expanded.
std::vector<std::string> unexaminedReleases(const Revision& revision);
/// A warning for each changed object that chooses a chart, which nobody has looked into.
std::vector<std::string> unexpandedChanges(const std::vector<ObjectReport>& objects);

/// What those tools would do to the CRDs of the revision's releases, and to the live objects.
std::map<ObjectId, ObjectReport> diffReleases(const Context& context, const Revision& revision);

}  // namespace crdsync::commands
