#pragma once

#include <optional>
#include <string>
#include <vector>

#include "crdsync/finding.h"
#include "safety/excuses.h"

namespace crdsync::upgrade {

struct RoundTrip {
  /// One for each field that does not survive, and last one for the objects that the webhook refuses while it
  /// converts others.
  std::vector<Finding> lost;
  std::optional<RemoteError> failure;  ///< Why some object could not be tried.
};

/// Sends each object from this version through the conversion webhook to the storage version and back, in a
/// dry run.
RoundTrip tryRoundTrip(const Context& context, const schema::Crd& crd, const std::string& version,
                       const schema::Crd& original, safety::Excuses& excuses);

}  // namespace crdsync::upgrade
