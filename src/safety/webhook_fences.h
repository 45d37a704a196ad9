#pragma once

#include <string>
#include <vector>

#include "schema/edit/schema_edits.h"
#include "set/context.h"

namespace crdsync::safety {

/// The live objects show what a conversion webhook does with the values that they have, but a client may
/// write any other. So this sends a sample for each field of the `retiring` versions that `crd` serves to the
/// storage version and back, and fences every field that does not return. The cluster must serve those
/// versions too. Throws RemoteError.
Json withWebhookFences(const Context& context, Json crd, const std::vector<std::string>& retiring,
                       const schema::AcceptedPaths& accepted);

}  // namespace crdsync::safety
