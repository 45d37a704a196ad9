#pragma once

#include "core/json.h"
#include "crdsync/report.h"

namespace crdsync::commands {

/// Fills in `before` and `after`, either of which may be null. Of a Secret they show only which keys change.
void showChange(ObjectReport& report, Json before, Json after);

}  // namespace crdsync::commands
