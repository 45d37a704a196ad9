#pragma once

#include <string>
#include <vector>

#include "schema/edit/schema_edits.h"

namespace crdsync::schema {

/// `proposed` with the versions of `live` that it drops, still served, and with the webhook that converts
/// them. A migration may stop under this CRD for good, so a value that a client writes through such a version
/// is either refused or stored. `live` serves the `revealed` versions only so that they can be checked.
Json withRetiringVersions(Json proposed, const Json& live, const AcceptedPaths& accepted,
                          const std::vector<std::string>& revealed = {});

/// The retiring versions of such a CRD that refuse every write.
std::vector<std::string> readOnlyVersions(const Json& crd);

/// A CRD as it is judged. Those fences refuse writes on purpose, through a version that is about to go.
Json withoutRetiringFences(Json crd);

}  // namespace crdsync::schema
