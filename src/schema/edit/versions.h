#pragma once

#include "core/json.h"

namespace crdsync::schema {

/// `proposed` with the versions of `live` that it drops, and with the webhook that converts them.
Json withRetiredVersions(Json proposed, const Json& live, bool served);

}  // namespace crdsync::schema
