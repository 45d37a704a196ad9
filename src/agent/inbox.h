#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "core/clock.h"
#include "core/errors.h"
#include "kube/resource.h"
#include "manifest/manifest.h"
#include "set/live_state.h"

namespace crdsync::agent {

/// One resource in one namespace, or in all if `ns` is empty.
struct WatchScope {
  kube::Resource resource;
  std::string kind;
  std::string ns;

  auto operator<=>(const WatchScope&) const = default;
};

/// What the other threads have for the reconciler. Later news replaces earlier, so it stays bounded.
struct Mail {
  std::optional<Revision> revision;
  std::optional<UnreadableRevision> refusal;  ///< Later than `revision`.
  std::optional<std::string> fetchError;      ///< "" once git is back.
  std::optional<TimePoint> polledAt;          ///< When the last poll that reached the source began.
  std::map<WatchScope, std::map<ObjectId, Fingerprint>> listings;
  std::map<ObjectId, std::optional<Fingerprint>> sightings;  ///< Fingerprints. Nothing if the object went.
};

class Inbox {
 public:
  void post(const std::function<void(Mail&)>& write = [](Mail&) {}) {
    const std::scoped_lock lock(mutex_);
    write(mail_);
    posted_ = true;
    arrived_.notify_one();
  }

  /// For news that can wait until the reader looks anyway.
  void postQuietly(const std::function<void(Mail&)>& write) {
    const std::scoped_lock lock(mutex_);
    write(mail_);
  }

  [[nodiscard]] bool hasRevision() {
    const std::scoped_lock lock(mutex_);
    return mail_.revision.has_value();
  }

  /// Waits for a post, for `until`, or for `stop`.
  Mail take(TimePoint until, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (until > systemClock().now()) arrived_.wait_until(lock, stop, until, [&] { return posted_; });
    posted_ = false;
    return std::exchange(mail_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  Mail mail_;
  bool posted_ = false;
};

}  // namespace crdsync::agent
