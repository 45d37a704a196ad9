#pragma once

#include <functional>
#include <optional>

#include "kube/writer.h"
#include "sync/events.h"
#include "sync/plan.h"
#include "sync/record_store.h"
#include "sync/turn.h"

namespace crdsync::sync {

struct PassHooks {
  /// Called between planning and the first write. It throws if this process may no longer write, and returns
  /// whether the plan's removals may be carried out.
  std::function<bool(const Plan&)> beforeWriting = [](const Plan&) { return true; };
  /// Called once the CRDs are served and the Namespaces exist, as far as they will be; and again if more
  /// CRDs are served later in the pass.
  std::function<void(const Plan&, const Results&)> afterDefinitions = [](const Plan&, const Results&) {};
};

struct Pass {
  Plan plan;
  Results results;
};

/// The one holder of a kube::Writer, apart from the Lease's elector, the guard and a hand-back. It lends that
/// to what it calls.
class Executor {
 public:
  explicit Executor(kube::Writer writer) : writer_(std::move(writer)) {}

  /// From now on, every write but that of an Event needs this turn, and belongs inside its run().
  Turn& takeTurns(const Context& context);

  /// Plans, and carries the plan out. Throws RemoteError if the server can't be reached at all. A cancel
  /// throws only while nothing is written yet.
  Pass runPass(const Context& context, const PlanRequest& request, const PassHooks& hooks = {});

  bool updateRecord(const Context& context, RecordStore& store, const std::function<void(Record&)>& change) {
    return store.update(context, writer_, change);
  }
  Report restore(const Context& context, const std::string& backupName);
  void deleteBackup(const Context& context, const std::string& backupName);
  void removeRecord(const Context& context, RecordStore& store) { store.remove(context, writer_); }
  void send(const Context& context, Events& events);

 private:
  kube::Writer writer_;
  std::optional<Turn> turn_;
};

}  // namespace crdsync::sync
