#pragma once

#include "core/json.h"

namespace crdsync::schema {

/// The CRD with its spec as the API server would store it: defaults filled in, empty values left out.
Json normalizeCrd(Json crd);

}  // namespace crdsync::schema
