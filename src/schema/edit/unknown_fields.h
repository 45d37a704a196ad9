#pragma once

#include "core/json.h"

namespace crdsync::schema {

// A CRD that was created as v1beta1 may still have spec.preserveUnknownFields, which can only be turned off.

/// Whether the server refuses this CRD unless that is off.
bool needsPruning(const Json& crd);

/// Makes the CRD's schemas keep what that setting would.
void preserveUnknownFieldsBySchema(Json& crd);

}  // namespace crdsync::schema
