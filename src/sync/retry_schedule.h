#pragma once

#include <algorithm>
#include "core/backoff.h"
#include "set/outcome.h"

namespace crdsync::sync {

/// A one-shot command retries only what is transient; the agent, all that might come right.
enum class Mode { OneShot, Agent };

constexpr TimePoint kNever = TimePoint::max();
constexpr TimePoint kAtOnce = TimePoint::min();

/// When to look at one thing again. Each has its own, so each backs off alone.
class RetrySchedule {
 public:
  [[nodiscard]] TimePoint due() const { return due_; }

  /// Due, or as good as due. What failed together differs only by jitter, and shares a pass.
  [[nodiscard]] bool isRipe(TimePoint now) const { return std::min(due_, ripe_) <= now; }
  /// Not due until it is expedited.
  void suspend() { due_ = ripe_ = kNever; }
  void after(const Outcome& outcome, Mode mode, TimePoint now);
  /// Due at once, without forgetting how often it failed.
  void expedite() { due_ = kAtOnce; }
  void restart() { *this = {}; }

 private:
  TimePoint due_ = kAtOnce;
  TimePoint ripe_ = kNever;
  State state_ = State::Ready;
  Backoff backoff_ = Backoff::forFailures();
};

}  // namespace crdsync::sync
