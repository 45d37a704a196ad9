#include "agent/poller.h"

#include "core/log.h"

namespace crdsync::agent {

constexpr std::chrono::seconds kBetweenTriggeredPolls(1);

Poller::Poller(source::RevisionReader revisions, Duration interval, Inbox& inbox, Metrics& metrics)
    : revisions_(std::move(revisions)),
      interval_(interval),
      inbox_(inbox),
      metrics_(metrics),
      refusals_(3 * interval, std::max<Duration>(3 * interval, std::chrono::minutes(15))),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Poller::trigger() {
  const std::scoped_lock lock(mutex_);
  hooksArriveUntil_ = systemClock().now() + std::chrono::hours(1);
  pollBy(began_ + kBetweenTriggeredPolls);
}

void Poller::pollNow() {
  const std::scoped_lock lock(mutex_);
  pollBy(began_);
}

void Poller::pollBy(TimePoint latest) {
  due_ = std::max(std::min(due_, latest), notBefore_);
  wake_.notify_one();
}

void Poller::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    began_ = systemClock().now();
    due_ = TimePoint::max();
    lock.unlock();
    const Duration pause = poll(stop);
    lock.lock();
    // While hooks arrive, polls only make up for one that is lost.
    const bool mayRest = fetchError_.empty() && systemClock().now() < hooksArriveUntil_;
    pollBy(systemClock().now() +
           (mayRest ? std::max<Duration>(pause, std::min<Duration>(6 * pause, std::chrono::minutes(5)))
                    : pause));
    for (TimePoint until = due_; wake_.wait_until(lock, stop, until, [&] { return due_ < until; });)
      until = due_;
  }
}

Duration Poller::poll(const std::stop_token& stop) {
  const auto refuse = [&](const UnreadableRevision& refusal) {
    inbox_.post([&](Mail& mail) { mail.refusal = refusal; });
  };
  const TimePoint began = systemClock().now();
  try {
    if (auto revision = revisions_.poll(stop)) {
      inbox_.post([&](Mail& mail) {
        mail.revision = std::move(revision);
        mail.refusal.reset();
      });
    }
  } catch (const Cancelled&) {
    return {};
  } catch (const RemoteError& error) {
    metrics_.countGitError();
    setFetchError(error.what());
    {
      const std::scoped_lock lock(mutex_);
      notBefore_ = systemClock().now() + error.retryAfter();
    }
    if (dynamic_cast<const LoginRefused*>(&error) != nullptr) return refusals_.next();
    // A missing branch is no sign of overload, so it doesn't slow the polls.
    const Duration wait = backoff_.next();
    return error.retry() == Retry::Soon ? wait : std::min(wait, interval_);
  } catch (const UnreadableRevision& refusal) {
    refuse(refusal);
  } catch (const std::exception& error) {
    refuse(UnreadableRevision("", error.what()));
  }
  inbox_.postQuietly([&](Mail& mail) { mail.polledAt = began; });
  setFetchError("");
  backoff_.reset();
  refusals_.reset();
  return interval_;
}

void Poller::setFetchError(const std::string& error) {
  if (std::exchange(fetchError_, error) == error) return;
  writeLog(error.empty() ? LogLevel::Info : LogLevel::Warning,
           error.empty() ? "the source can be read again" : error);
  inbox_.post([&](Mail& mail) { mail.fetchError = error; });
}

}  // namespace crdsync::agent
