#pragma once

#include <functional>
#include <vector>

#include "safety/subject.h"

namespace crdsync::safety {

/// The values that `after` has and `before` lacks, each as a loss whose remnant it is.
std::vector<Loss> additionsTo(const Json& before, const Json& after);

/// Those of the additions without which `after` would have fewer failures.
std::vector<Loss> harmfulAmong(std::vector<Loss> additions, const Json& after,
                               const std::function<std::size_t(const Json&)>& countFailures);

}  // namespace crdsync::safety
