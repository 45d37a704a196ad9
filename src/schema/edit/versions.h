#pragma once

#include "core/json.h"

namespace crdsync::schema {

/// `proposed` with the versions of `live` that it drops. If those may hold objects they stay served, and so
/// does the webhook that converts them.
Json withRetiredVersions(Json proposed, const Json& live, bool holdObjects);

/// Takes from a version's selectableFields those that widening has left without a type, which the server
/// refuses.
void dropUntypedSelectors(Json& version);

/// The schema of one entry of spec.versions, to edit.
inline Json& schemaOf(Json& version) { return version["schema"]["openAPIV3Schema"]; }

}  // namespace crdsync::schema
