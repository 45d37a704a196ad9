#pragma once

#include <set>
#include <string>

#include "core/json.h"

namespace crdsync::schema {

/// `proposed` with the versions of `live` that it drops, still served, and with the webhook that converts
/// them. A migration may stop under this CRD for good, so a value that a client writes through such a version
/// is either refused or stored. `accepted` has the paths, as text, whose values may be lost.
Json withRetiringVersions(Json proposed, const Json& live, const std::set<std::string>& accepted);

}  // namespace crdsync::schema
