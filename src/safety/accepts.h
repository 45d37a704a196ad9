#pragma once

#include <string>
#include <vector>

#include "crdsync/report.h"
#include "manifest/manifest.h"

namespace crdsync::safety {

/// Marks the findings that --accept or the CRD's annotation accepts.
void markAccepted(std::vector<Finding>& findings, const std::string& crdName,
                  const std::vector<std::string>& flags, const std::vector<std::string>& annotated = {});

/// Why the findings hold the CRD and how to let it through, or "" if they don't.
std::string holdMessage(const std::vector<Finding>& findings, const std::string& crdName);

/// Warnings for each accept that none of the reported findings needed.
std::vector<std::string> unusedAccepts(const std::vector<ObjectReport>& objects, const Revision& revision,
                                       const std::vector<std::string>& flags);

}  // namespace crdsync::safety
