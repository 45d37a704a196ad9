#include "sync/retry_schedule.h"

namespace crdsync::sync {
namespace {

// Waiting is no failure, and someone is watching for its end, so its cap is lower.
Backoff backoffFor(const Outcome& outcome) {
  using std::chrono::seconds;
  const State state = outcome.state;
  // Until then, a version is served on trust.
  if (state == State::Pending && outcome.blockedByWebhook) return {seconds(1), seconds(5)};
  if (state == State::Held) return {seconds(1), seconds(30)};
  return state == State::Pending ? Backoff(seconds(1), seconds(60)) : Backoff::forFailures();
}

}  // namespace

void RetrySchedule::after(const Outcome& outcome, Mode mode, TimePoint now) {
  if (std::exchange(state_, outcome.state) != outcome.state) backoff_ = backoffFor(outcome);
  const bool retries = outcome.retry == Retry::Soon || (mode == Mode::Agent && outcome.retry == Retry::Later);
  if (!retries) return suspend();
  const Duration wait = backoff_.next(outcome.retryAfter);
  due_ = now + wait;
  ripe_ = now + std::max(outcome.retryAfter, wait * 3 / 4);
}

}  // namespace crdsync::sync
