#pragma once

#include <string>
#include <vector>

#include "crdsync/finding.h"
#include "engine/impact.h"

namespace crdsync::engine {

/// Sends each object from these versions through the conversion webhook to the storage version and back, in a
/// dry run, and returns a finding for each field that does not survive. Throws RemoteError.
std::vector<Finding> lostInConversion(const Context& context, const CrdInfo& crd,
                                      const std::vector<std::string>& versions, const Fates& fates);

}  // namespace crdsync::engine
