#pragma once

#include <string>
#include <vector>

#include "plan/step.h"

namespace crdsync::plan {

/// Marks the findings that --accept or the CRD's annotation accepts.
void markAccepted(std::vector<Finding>& findings, const std::string& crdName,
                  const std::vector<std::string>& flags, const std::vector<std::string>& annotated = {});

/// Why the findings hold the CRD and how to let it through, or "" if they don't.
std::string holdMessage(const std::vector<Finding>& findings, const std::string& crdName);

/// Warnings for each accept that none of the reported findings needed.
std::vector<std::string> unusedAccepts(const std::vector<ObjectReport>& objects, const Revision& revision,
                                       const std::vector<std::string>& flags);

/// `proposed` with the versions of `live` that it drops, and with the webhook that converts them.
Json withRetiredVersions(Json proposed, const Json& live, bool served);

}  // namespace crdsync::plan
