#pragma once

#include <optional>

#include "set/step.h"

namespace crdsync::sync {

/// The step for a CRD that its metadata alone shows to be as we applied it. Nothing if it must be read whole.
std::optional<Step> planFromMetadata(const Target& target, const Json& liveCrd, const Policy& policy);

/// `live` is the whole object, or null if there is none.
Step planObject(const Target& target, const Json& live, const Policy& policy);

}  // namespace crdsync::sync
