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
/// A warning for each changed object that chooses a chart or its values, which nobody has looked into.
std::vector<std::string> unexpandedChanges(const std::vector<ObjectReport>& objects,
                                           const Revision& revision);
/// A warning for each CRD that Helm would delete on the way, though it may come back from elsewhere.
std::vector<std::string> uninstallsBetween(const Revision& base, const Revision& head);

struct ReleaseReports {
  std::map<ObjectId, ObjectReport> objects;
  std::vector<std::string> warnings;
};
/// What those tools would do to the CRDs of the revision's releases, and to the live objects.
ReleaseReports diffReleases(const Context& context, const Revision& revision);

}  // namespace crdsync::commands
