#pragma once

#include "schema/edit/schema_edits.h"

namespace crdsync::schema {

/// `proposed` with the versions of `live` that it drops, and with the webhook that converts them. A migration
/// may stop under this CRD for good, so such a version stays served only if each value that a client writes
/// through it is either refused or stored.
Json withRetiringVersions(Json proposed, const Json& live, const AcceptedPaths& accepted);

}  // namespace crdsync::schema
