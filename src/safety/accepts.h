#pragma once

#include <string>
#include <vector>

#include "crdsync/report.h"
#include "kube/api_error.h"
#include "manifest/manifest.h"
#include "set/outcome.h"

namespace crdsync::safety {

/// An accept may end in "@2" or any other number, which makes it a new one for the same path.
std::string withoutRenewal(std::string_view accept);

/// Holds a change that lets values go while they can't be read, and so can't be saved.
Finding noBackupFinding(const std::string& whyUnlistable);

/// For a comparison with no cluster, which can't know of spent accepts. Marks the findings that --accept or
/// the CRD's annotation accepts.
void markAccepted(std::vector<Finding>& findings, const std::string& crdName,
                  const std::vector<std::string>& flags, const std::vector<std::string>& annotated = {});

/// The paths and rules that would have to be accepted, each once.
std::vector<std::string> keysToAccept(const std::vector<Finding>& findings);
/// Why the findings hold the CRD, or "" if they don't.
std::string explainHolds(const std::vector<Finding>& findings);

/// Why the findings hold the CRD and how to let it through, or "" if they don't.
std::string holdMessage(const std::vector<Finding>& findings, const std::string& crdName,
                        bool webhookFails = false);

/// That hold as an outcome, with the findings. `refusal` is why a list of the objects failed, or null.
std::optional<Outcome> holdFor(const std::vector<Finding>& findings, const std::string& crdName,
                               const kube::ApiError* refusal = nullptr);

/// What a user should hear of although nothing is held: who may break, and what was not examined.
std::vector<std::string> cautions(const std::vector<ObjectReport>& objects);

/// Warnings for each accept that none of the reported findings needed.
std::vector<std::string> unusedAccepts(const std::vector<ObjectReport>& objects, const Revision& revision,
                                       const std::vector<std::string>& flags);

}  // namespace crdsync::safety
