#pragma once

#include <vector>

#include "schema/edit/schema_edits.h"
#include "schema/samples.h"

namespace crdsync::schema {

/// Makes the schema of a retiring version refuse what the `lost` attempts stand for, and as little as it can
/// of what the `kept` ones do.
void refuseLostAttempts(Json& schema, const std::vector<Attempt>& lost, std::vector<Attempt> kept,
                        const AcceptedPaths& accepted);

}  // namespace crdsync::schema
