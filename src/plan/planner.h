#pragma once

#include <optional>

#include "plan/step.h"

namespace crdsync::plan {

/// The step for a CRD that its metadata alone shows to be as we applied it. Nothing if it must be read whole.
std::optional<Step> planFromMetadata(const Target& target, const Json& liveCrd, const Policy& policy);

/// `live` is the whole object, or null if there is none.
Step planObject(const Target& target, const Json& live, const Policy& policy);

/// An object without what the server and crdsync add, so that two of them can be compared.
Json contentOf(Json object, const ObjectId& id);

/// The content of `live` once `target` is applied over it.
Json contentAfterApply(const Target& target, const Json& live, const Policy& policy);

/// Whether applying `target` would reach an object with this metadata.
bool wouldUpdate(const Target& target, const LiveState& live, const Policy& policy);

}  // namespace crdsync::plan
