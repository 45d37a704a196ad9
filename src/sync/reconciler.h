#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "source/revisions.h"
#include "sync/executor.h"
#include "sync/incidents.h"
#include "sync/pass_thread.h"
#include "sync/record_store.h"
#include "sync/work_queue.h"

namespace crdsync::sync {

struct ReconcilerHooks {
  /// Called between planning and the first write. It throws if this process may no longer write.
  std::function<void()> beforeWriting = [] {};
  /// Called as soon as the pass is known to write, which may be before it plans.
  std::function<void()> onWriteAhead = [] {};
  /// Called as soon as the source's CRDs no longer keep a controller from starting.
  std::function<void()> onCrdsServed = [] {};
  /// Called before the cluster is read. What it returns is kept until the pass is over.
  std::function<std::shared_ptr<void>(const Targets& source)> duringPass = [](const Targets&) {
    return nullptr;
  };
  /// Whether a newer revision waits for the pass to end. If this is set, the pass may return early, and its
  /// migrations go on until the context's stop token is triggered.
  std::function<bool()> commitWaits;
};

/// Brings a set to a revision, in passes that look only at what is due. One thread uses it.
class Reconciler {
 public:
  Reconciler(Executor& executor, source::SourceTraits traits, Mode mode)
      : executor_(executor), traits_(std::move(traits)), mode_(mode), queue_(mode, events_) {}

  void setRevision(Revision revision);
  /// The source can't be used, at this commit if any. The last good revision stays in force.
  void refuse(const std::string& commit, const std::string& why);
  /// git can't be reached; or, with "", can be again.
  void setFetchError(const std::string& why);
  void resync();
  /// Someone else may have changed the set, so everything is planned again.
  void startOver();
  /// Why this process writes without the Lease, if it does. Then it prunes nothing.
  void setLeaseRefusal(std::optional<RemoteError> why) { leaseRefusal_ = std::move(why); }
  /// The webhook's CA bundle has changed.
  void rewire();

  /// Throws RemoteError if the server can't be reached at all, and Cancelled.
  void pass(const Context& context, const ReconcilerHooks& hooks = {});
  [[nodiscard]] TimePoint nextDue() const;
  /// Cancels the migrations that have outlasted their pass, and waits for them.
  void endMigrations() { migrations_.clear(); }

  [[nodiscard]] WorkQueue& queue() { return queue_; }
  [[nodiscard]] Incidents& incidents() { return incidents_; }
  /// The cluster has the record, and it could be read and written.
  [[nodiscard]] bool recordIsSound() const { return store_.problem().empty(); }
  /// The revision in force, or null.
  [[nodiscard]] const Revision* revision() const {
    return incoming_ ? &*incoming_ : current_ ? &*current_ : nullptr;
  }
  /// The source has a later commit than that, which is refused.
  [[nodiscard]] bool isRefusing() const { return !refusal_.empty(); }
  /// Everything of the latest revision is Ready, and the record needed no repair.
  [[nodiscard]] bool inSync() const;
  [[nodiscard]] Report report(const Policy& policy) const;

 private:
  std::optional<Targets> mapRevision(const Context& context);
  void applyDue(const Context& context, const std::shared_ptr<Targets>& mapped, const ReconcilerHooks& hooks);
  [[nodiscard]] StandingOf currentStandings() const;
  /// Nothing if the pass has handed over to the next, and joined `migrations_`.
  std::optional<Pass> runPass(const Context& context, std::shared_ptr<const Targets> source,
                              PlanRequest request, PassHooks passHooks,
                              const std::function<bool()>& commitWaits);
  void absorb(const Context& context, const Step& step, const StepResult& result, bool interrupted);
  void collectMigrations(const Context& context, const Targets& source);
  [[nodiscard]] bool servesMoreNow(const PassThread& migration) const;
  /// The CRDs that have left the source, except for those in `atRest_`.
  DepartedCrds uncheckedDepartures(const Targets& source);
  void noteDeparture(const ObjectId& crd, const Plan& plan);
  bool recordInventory(const Context& context, const Targets& source, const Plan& plan);
  void listObjects(Record& record, const Targets& source) const;
  void describeState(Record& record) const;
  [[nodiscard]] Record::CrdsProgress progressOfCrds() const;
  void finishRecord(const Context& context, const std::function<void(Record&)>& change);
  [[nodiscard]] bool crdsAreServed(const Plan& plan, const Results& results) const;

  Executor& executor_;
  source::SourceTraits traits_;
  Mode mode_;
  Events events_;
  WorkQueue queue_;
  Incidents incidents_{events_};
  RecordStore store_;
  bool recordRebuilt_ = false;  ///< In the last pass.
  std::optional<RemoteError> leaseRefusal_;
  RetrySchedule recordSchedule_;
  std::optional<Revision> current_;
  std::optional<Revision> incoming_;
  std::string attemptedCommit_;
  std::string refusal_;
  std::string fetchError_;
  std::set<ObjectId> atRest_;  ///< CRDs that have left the source, and were seen to need no winding up.
  std::list<std::unique_ptr<PassThread>> migrations_;  ///< Passes that have handed over.
  /// The commits of such passes, until the record has them.
  std::vector<std::pair<std::string, Record::CrdsProgress>> handedOver_;
};

}  // namespace crdsync::sync
