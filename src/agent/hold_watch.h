#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <string>
#include <thread>
#include "agent/inbox.h"
#include "core/backoff.h"
#include "core/field_path.h"
#include "set/context.h"
#include "sync/work_queue.h"

namespace crdsync::agent {

/// Spares a held CRD its retries, each of which lists all objects. A hold stands for as long as the CRD and
/// any one of the objects that it names stay as they are, so those two are watched instead.
class HoldWatch {
 public:
  /// Both must outlive it.
  HoldWatch(const Context& context, Inbox& inbox) : context_(context), inbox_(inbox) {}

  /// Suspends the holds that stand, and makes due those that may not. Returns when to call it again.
  TimePoint follow(sync::WorkQueue& queue);
  void pause() { holds_.clear(); }

  /// One object that a hold names, and the part of it that the finding is about.
  struct Witness {
    ObjectId id;
    FieldPath field;

    bool operator==(const Witness&) const = default;
  };

 private:
  struct Hold {
    Witness witness;
    std::atomic<int> watching = 0;
    std::atomic<bool> changed = false;
    std::atomic<bool> edited = false;  ///< What changed is what the hold is about.
    /// Each judgement that leaves the hold standing delays the next, since a controller may write all day.
    Backoff afterChanges{std::chrono::seconds(1), std::chrono::seconds(30)};
    Backoff afterEdits = afterChanges;
    TimePoint mayJudgeChangeAt;
    TimePoint mayJudgeEditAt;
    std::jthread witnessThread;
    std::jthread crdThread;
  };

  void keepWatching(Hold& hold, const ObjectId& id, const std::stop_token& stop);
  void watch(Hold& hold, const ObjectId& id, const std::stop_token& stop);

  const Context& context_;
  Inbox& inbox_;
  std::map<ObjectId, Hold> holds_;
};

}  // namespace crdsync::agent
