#pragma once

#include <vector>

#include "engine/context.h"
#include "engine/work.h"

namespace crdsync::engine {

/// Reads these objects from the cluster, and plans each by itself.
std::vector<Work> observe(const Context& context, const std::vector<const Located*>& objects,
                          std::size_t setSize);

}  // namespace crdsync::engine
