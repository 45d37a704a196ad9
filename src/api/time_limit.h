#pragma once

#include <functional>

#include "core/clock.h"
#include "core/errors.h"

namespace crdsync {

/// Runs `work` with a token that `timeout` or `stop` triggers. Only `stop` comes out as Cancelled.
template <class Work>
auto within(Duration timeout, const std::stop_token& stop, Work&& work) {
  const Deadline deadline(timeout, stop);
  try {
    auto result = std::forward<Work>(work)(deadline.token());
    throwIfStopped(stop);
    return result;
  } catch (const Cancelled&) {
    throwIfStopped(stop);
    throw Error("timed out after " + formatDuration(timeout));
  } catch (const RemoteError& error) {
    throwIfStopped(stop);
    if (!deadline.token().stop_requested()) throw;
    throw Error("timed out after " + formatDuration(timeout) + ": " + error.what());
  }
}

}  // namespace crdsync
