#pragma once

#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "agent/inbox.h"
#include "sync/work_queue.h"

namespace crdsync::agent {

/// Watches the metadata of the set's objects, a thread for each scope, and posts what it sees.
class DriftWatch {
 public:
  DriftWatch(kube::Reader& reader, const SetId& set, Inbox& inbox, Inbox& repairs)
      : reader_(reader), selector_(set.labelSelector()), inbox_(inbox), repairs_(repairs) {}
  ~DriftWatch() { keepOnly({}); }
  DriftWatch(const DriftWatch&) = delete;
  DriftWatch& operator=(const DriftWatch&) = delete;

  /// Starts and ends watches so that they cover the queue's objects.
  void follow(const sync::WorkQueue& queue);
  void pause() { keepOnly({}); }

 private:
  void keepOnly(const std::set<WatchScope>& scopes);
  void watch(const WatchScope& scope, const std::stop_token& stop);
  std::string list(const WatchScope& scope, const std::stop_token& stop);

  kube::Reader& reader_;
  std::string selector_;
  Inbox& inbox_;
  Inbox& repairs_;  ///< Gets the sightings too.
  std::mutex mutex_;
  std::set<kube::Resource> forbiddenClusterWide_;
  std::map<WatchScope, std::jthread> threads_;
};

}  // namespace crdsync::agent
