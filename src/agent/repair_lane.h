#pragma once

#include <map>
#include <thread>

#include "agent/inbox.h"
#include "sync/executor.h"
#include "sync/work_queue.h"

namespace crdsync::agent {

/// Repairs drift for as long as a slow pass, such as a migration or a hung webhook, keeps the reconciler
/// busy. It touches only objects that were Ready and whose manifests the pass leaves as they are.
class RepairLane {
 public:
  /// `source` must outlive it. `beforeWriting` throws if we may no longer write.
  RepairLane(const Context& context, sync::Executor& executor, const Targets& source,
             const sync::WorkQueue& queue, std::string commit, Inbox& sightings,
             std::function<void(const std::stop_token&)> beforeWriting);

 private:
  struct Settled {
    Fingerprint fingerprint;
    int repairs = 0;
  };

  void run(const Context& context);
  void repair(const Context& context, std::vector<const Target*> due);

  sync::Executor& executor_;
  const Targets& source_;
  std::string commit_;
  Inbox& sightings_;
  std::function<void(const std::stop_token&)> beforeWriting_;
  std::map<ObjectId, Settled> settled_;
  std::jthread thread_;
};

}  // namespace crdsync::agent
