#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "agent/inbox.h"
#include "agent/metrics.h"
#include "core/backoff.h"
#include "source/revisions.h"

namespace crdsync::agent {

/// Polls and parses the source on a thread of its own, so that a stalled git server delays nothing else.
class Poller {
 public:
  Poller(source::RevisionReader revisions, Duration interval, Inbox& inbox, Metrics& metrics);

  /// Asks for a poll soon. However often it is called, it causes at most one a second.
  void trigger();
  void pollNow();

 private:
  void pollBy(TimePoint latest);
  void run(const std::stop_token& stop);
  /// Returns how long to wait for the next.
  Duration poll(const std::stop_token& stop);
  void setFetchError(const std::string& error);

  source::RevisionReader revisions_;
  Duration interval_;
  Inbox& inbox_;
  Metrics& metrics_;
  Backoff backoff_ = Backoff::forFailures();
  Backoff refusals_;
  std::string fetchError_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  TimePoint began_;
  TimePoint hooksArriveUntil_;
  TimePoint notBefore_;  ///< As the server has asked.
  TimePoint due_ = TimePoint::max();
  std::jthread thread_;
};

}  // namespace crdsync::agent
