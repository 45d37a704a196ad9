#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "prune/removal.h"
#include "sync/events.h"
#include "sync/retry_schedule.h"

namespace crdsync::sync {

/// What is known of each object between passes: its outcome, and when it is due again.
/// It logs, and queues an Event for, each outcome that is news.
class WorkQueue {
 public:
  struct Entry {
    ManifestPtr manifest;
    kube::Resource resource;
    std::optional<Outcome> outcome;
    RetrySchedule schedule;
    std::optional<Outcome> change;           ///< The last one that created or configured it.
    std::optional<Fingerprint> fingerprint;  ///< Of the live object, if it has the set's labels.
    std::optional<std::vector<std::string>> servedVersions;  ///< Of a CRD that is served.
    bool readWhole = false;                                  ///< Until it has been looked at again.
    std::string ranAs;                                       ///< As in the record.
    bool wasOurs = false;
    int recentRepairs = 0;
    TimePoint lastRepair;
  };

  WorkQueue(Mode mode, Events& events) : mode_(mode), events_(events) {}

  [[nodiscard]] const std::map<ObjectId, Entry>& entries() const { return entries_; }
  [[nodiscard]] const std::map<ObjectId, prune::Removal>& removals() const { return removals_; }
  [[nodiscard]] const Outcome* outcomeOf(const ObjectId& id) const;

  /// Follows the source, bars it from adopting what it has lost, and returns the objects that are due.
  std::vector<const Target*> dueIn(Targets& source, TimePoint now);
  [[nodiscard]] TimePoint nextDue() const;

  void expedite(const std::function<bool(const Entry&)>& chosen);
  /// A held CRD, and what is held on its account, is not retried until something expedites it.
  void suspend(const ObjectId& crd);
  void expedite(const ObjectId& id) { entries_.at(id).schedule.expedite(); }
  /// An earlier pass is still changing this CRD, so it is Pending, and not due.
  void leaveToMigration(const ObjectId& crd, std::optional<std::vector<std::string>> servedVersions);
  /// Everything is due, and is compared by its content.
  void resync();
  /// Forgets the removals that are still open, since they are planned anew.
  void forgetOpenRemovals();
  /// For an object that no plan has any more: forgets its removal if that was to be tried again.
  void forgetOpenRemoval(const ObjectId& id);
  /// For a new revision: whatever is waiting tries again at once, and from the shortest wait.
  void restartWaiting();
  /// A watch saw the object with this fingerprint, or saw it go.
  void notice(const ObjectId& id, std::optional<Fingerprint> fingerprint);
  /// A list of one resource, in `ns` or everywhere, found these of the set's objects and no others.
  void noticeListing(const kube::Resource& resource, const std::string& ns,
                     const std::map<ObjectId, Fingerprint>& present);

  void absorb(const Step& step, const StepResult& result, const SetId& set, TimePoint now);
  void absorb(const prune::Removals& removals, TimePoint now);

  [[nodiscard]] std::vector<ObjectReport> report() const;

 private:
  void announce(const Step& step, const StepResult& result, const Entry& entry);
  void announce(const prune::Removal& removal);
  void backOffIfContested(const Step& step, const StepResult& result, Entry& entry, Outcome& outcome,
                          TimePoint now);

  Mode mode_;
  Events& events_;
  std::map<ObjectId, Entry> entries_;
  std::map<ObjectId, prune::Removal> removals_;
  RetrySchedule removalSchedule_;
};

}  // namespace crdsync::sync
