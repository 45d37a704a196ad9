#pragma once

#include <vector>

#include "safety/subject.h"
#include "schema/validate/node.h"

namespace crdsync::safety {

/// Adds the values of `before` that `after` lacks or has changed. Fields that only `after` has are no loss.
void collectLosses(const Json& before, const Json* after, const schema::Node* node, const FieldPath& here,
                   std::vector<Loss>& losses);

}  // namespace crdsync::safety
