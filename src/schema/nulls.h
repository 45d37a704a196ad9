#pragma once

#include "core/json.h"

namespace crdsync::schema {

/// Removes each member that is null, since that means "not set". A null stays where `schema` makes it a
/// value: in a nullable field, and among preserved unknown fields. `schema` is null for a built-in kind.
void dropNulls(Json& object, const Json& schema);
void dropNullsInMetadata(Json& metadata);

}  // namespace crdsync::schema
