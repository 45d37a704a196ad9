#pragma once

#include <atomic>
#include <functional>
#include <stop_token>

#include "core/clock.h"

namespace crdsync::source {

/// What blocking work shares with the thread that waits for it.
class Watch {
 public:
  /// Tells that the work is making progress. False once nobody waits for it any more.
  bool beat() {
    lastBeat_ = systemClock().now();
    return !abandoned_.stop_requested();
  }
  [[nodiscard]] std::stop_token abandonment() const { return abandoned_.get_token(); }

  [[nodiscard]] TimePoint lastBeat() const { return lastBeat_; }
  void abandon() { abandoned_.request_stop(); }

 private:
  std::atomic<TimePoint> lastBeat_ = systemClock().now();
  std::stop_source abandoned_;
};

/// Runs `work` on a thread of its own, and passes on what it throws. On `stop`, or after `silence` with no
/// beat, returns false and leaves the thread behind. So `work` must own all that it uses.
[[nodiscard]] bool runWatched(std::function<void(Watch&)> work, Duration silence,
                              const std::stop_token& stop);

}  // namespace crdsync::source
