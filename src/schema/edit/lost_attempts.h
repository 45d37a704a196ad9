#pragma once

#include <set>
#include <vector>

#include "schema/edit/schema_edits.h"
#include "schema/samples.h"

namespace crdsync::schema {

/// What becomes of an attempt on its way to the storage version and back.
enum class Fate {
  Kept,
  Dropped,  ///< Or it could not be tried.
  Changed,
  Refused,  ///< By the webhook, so that the client would hear of it.
};

struct TriedAttempt {
  Attempt attempt;
  Fate fate = Fate::Dropped;
};

/// Makes the schema of a retiring version refuse what the lost attempts stand for, and as little as it can of
/// what the others do. Returns the fields that it fenced.
std::set<FieldPath> refuseLostAttempts(Json& schema, std::vector<TriedAttempt> attempts,
                                       const AcceptedPaths& accepted);

}  // namespace crdsync::schema
