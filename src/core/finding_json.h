#pragma once

#include "core/json.h"
#include "crdsync/finding.h"

namespace crdsync {

/// As `-o json` and the set's record have it.
Json findingAsJson(const Finding& finding);
/// Of the impacts, it keeps only whether the finding holds.
Finding findingFromJson(const Json& json);

}  // namespace crdsync
