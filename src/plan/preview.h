#pragma once

#include "core/manifest.h"
#include "crdsync/report.h"
#include "plan/step.h"

namespace crdsync::plan {

ObjectReport reportOn(const ObjectId& id, const std::string& version, const std::string& file,
                      const Outcome& outcome);

/// Fills in `before` and `after`, either of which may be null. Of a Secret they show only which keys change.
void showChange(ObjectReport& report, Json before, Json after);

/// What applying the step involves besides the write itself.
std::vector<std::string> extraSteps(const Step& step);

/// Compares two revisions with no cluster.
Report compareRevisions(const Revision& base, const Revision& head, const Options& options);

}  // namespace crdsync::plan
