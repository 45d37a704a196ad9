#pragma once

#include <chrono>

#include "core/clock.h"
#include "core/errors.h"

namespace crdsync {

/// Waits that grow by half each time, with jitter so that many pods don't retry in step.
class Backoff {
 public:
  /// For transient failures: from 1 s to 5 minutes.
  static Backoff forFailures() { return {std::chrono::seconds(1), std::chrono::minutes(5)}; }
  /// For polling something that is about to happen: from 5 ms to 1 s.
  static Backoff forPolling() { return {Duration(5), std::chrono::seconds(1)}; }

  Backoff(Duration first, Duration cap) : first_(first), cap_(cap), upcoming_(first) {}

  /// The next wait: up to a fifth longer than its base, within the cap, and never below `atLeast`.
  Duration next(Duration atLeast = {});
  void reset() { upcoming_ = first_; }

 private:
  Duration first_;
  Duration cap_;
  Duration upcoming_;
};

/// Calls `attempt` until it throws no transient error. Once `stop` is triggered, the last such error is
/// thrown, since it says more than "interrupted".
void retryTransient(Clock& clock, const std::stop_token& stop, const std::function<void()>& attempt);

}  // namespace crdsync
