#pragma once

#include <vector>

#include "schema/edit/schema_edits.h"

namespace crdsync::schema {

// No fence can refuse a key that a schema does not declare. So while a version retires, the storage
// version's `schema` goes on storing such keys, with its own validation and defaults.

/// The metadata that `oldStorage` keeps in a field which `schema` makes an embedded resource.
void keepForeignMetadata(Json& schema, const Json& oldStorage, const AcceptedPaths& accepted);
/// The unknown fields that `oldStorage` keeps, and those of its fields that one of the `retiring` schemas
/// lets through undeclared.
void keepWhatPassesUnfenced(Json& schema, const Json& oldStorage, const std::vector<Json*>& retiring,
                            const AcceptedPaths& accepted);

}  // namespace crdsync::schema
