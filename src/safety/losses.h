#pragma once

#include <vector>

#include "safety/subject.h"
#include "schema/validate/node.h"

namespace crdsync::safety {

/// The values of `before` that `after` lacks or has changed. Fields that only `after` has are no loss.
std::vector<Loss> lossesBetween(const Json& before, const Json& after, const schema::Node& root);

}  // namespace crdsync::safety
