#include "core/backoff.h"

#include <algorithm>
#include <optional>
#include <random>

#include "core/log.h"

namespace crdsync {

Duration Backoff::next(Duration atLeast) {
  thread_local std::minstd_rand random(std::random_device{}());
  const Duration base = upcoming_;
  upcoming_ = std::min(cap_, base * 3 / 2);
  const Duration jitter(std::uniform_int_distribution<Duration::rep>(0, base.count() / 5)(random));
  // At the cap the jitter shortens the wait, or every client would wait exactly the cap.
  return std::max(atLeast, base + jitter <= cap_ ? base + jitter : cap_ - jitter);
}

void retryTransient(Clock& clock, const std::stop_token& stop, const std::function<void()>& attempt) {
  Backoff backoff = Backoff::forFailures();
  std::optional<RemoteError> last;
  while (true) {
    try {
      if (last) {
        const Duration wait = backoff.next(last->retryAfter());
        log::warn("{}; retrying in {}", last->what(), formatDuration(wait));
        clock.sleepFor(wait, stop);
      }
      attempt();
      return;
    } catch (const RemoteError& error) {
      if (error.retry() != Retry::Soon) throw;
      last = error;
    } catch (const Cancelled&) {
      if (last) throw RemoteError(*last);
      throw;
    }
  }
}

}  // namespace crdsync
