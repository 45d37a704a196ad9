#pragma once

#include "schema/edit/schema_edits.h"

namespace crdsync::schema {

/// Whether a default writes into a field that `storage` lacks. A fence must let that value pass, also when a
/// client chose it.
bool losesADefault(const Json& schema, const Json& storage, const AcceptedPaths& accepted);

/// Makes the schema of a retiring version refuse the fields that `storage` lacks, and the types that it has
/// no room for. The schema must keep the values of `storage` already.
void refuseWhatIsNotStored(Json& schema, const Json& storage, const AcceptedPaths& accepted);

/// Makes `schema` refuse each null that `storage` would drop. Where it can't, `storage` keeps the null.
void refuseOrStoreNulls(Json& schema, Json& storage, const AcceptedPaths& accepted);

}  // namespace crdsync::schema
