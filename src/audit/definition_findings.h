#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "core/json.h"
#include "core/rule.h"
#include "crdsync/finding.h"

namespace crdsync::audit {

// What a CRD shows by itself, without its objects. Nothing here does I/O.

struct Circumstances {
  std::chrono::system_clock::time_point now;
  bool isGuarded = false;  ///< A guard denies the deletion of a CRD that has objects.
};

std::vector<Finding> findingsOnDefinition(const Json& crd, const Circumstances& circumstances);

/// Each finding of an audit says what may break later, and holds nothing now.
Finding auditFinding(Rule rule, std::string version, std::string path, std::string message, std::string fix);

/// The finding on a conversion webhook that does not work, for the reason `why`.
Finding brokenConversion(const Json& crd, const std::string& why);

}  // namespace crdsync::audit
