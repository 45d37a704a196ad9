#pragma once

#include <string>
#include <vector>

#include "core/json.h"

namespace crdsync::schema {

/// `proposed` with the versions of `live` that it drops, which are not served.
Json withRetiredVersions(Json proposed, const Json& live);

/// Widens the schemas of `crd` to admit the values of `proposed` too. Returns the versions that this begins
/// to serve. It adds and serves none unless `takesNewVersions`, and keeps the storage version.
std::vector<std::string> admitVersionsOf(Json& crd, const Json& proposed, bool takesNewVersions);

/// The CRD with these versions not served.
Json withoutServing(Json crd, const std::vector<std::string>& versions);
/// A CRD as it is judged. A retiring or read-only version refuses writes on purpose, and only for a while.
Json withoutWriteGuards(Json crd);

/// Takes from a version's selectableFields those that an edit has left without a type that the server can
/// select by.
void dropUntypedSelectors(Json& version);

/// The schema of the CRD's version of that name, or null.
const Json& schemaNamed(const Json& crd, const std::string& name);
/// The schema of one entry of spec.versions, to edit.
inline Json& schemaOf(Json& version) { return version["schema"]["openAPIV3Schema"]; }

}  // namespace crdsync::schema
