#pragma once

#include <string>
#include <vector>

#include "crdsync/report.h"

namespace crdsync::report {

/// The hunks of a unified diff of two YAML texts, a line each. A hunk's header names the keys above it.
std::vector<std::string> unifiedDiff(const std::string& before, const std::string& after);

/// The same for an object's change. Of a CRD it leaves out the descriptions of the fields that both sides
/// have.
std::vector<std::string> diffOf(const ObjectReport& object);

/// The same, but a new version of a CRD is shown against the version before it, in hunks of its own.
std::vector<std::string> diffWithVersionsApart(const ObjectReport& object);

}  // namespace crdsync::report
