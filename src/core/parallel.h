#pragma once

#include <cstddef>
#include <functional>

namespace crdsync {

/// Calls `work` with each index below `count`, in order, on at most `width` threads, the caller's included.
/// After an exception no further call starts, and that of the lowest index is rethrown.
void parallelFor(std::size_t count, std::size_t width, const std::function<void(std::size_t)>& work);

}  // namespace crdsync
