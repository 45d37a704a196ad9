#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/events.h"
#include "engine/retry_schedule.h"
#include "engine/work.h"

namespace crdsync::engine {

/// What is known of each object between passes: its outcome, and when it is due again.
/// It logs, and queues an Event for, each outcome that is news.
class Ledger {
 public:
  struct Entry {
    ManifestPtr manifest;
    kube::Resource resource;
    std::optional<plan::Outcome> outcome;
    RetrySchedule schedule;
    std::optional<plan::Outcome> change;     ///< The last one that created or configured it.
    std::optional<std::size_t> fingerprint;  ///< Of the live object, if it has the set's labels.
    std::optional<std::vector<std::string>> servedVersions;  ///< Of a CRD that is served.
    bool awaitsWebhook = false;
    bool wasOurs = false;
    int recentRepairs = 0;
    TimePoint lastRepair;
  };

  Ledger(Mode mode, Events& events) : mode_(mode), events_(events) {}

  [[nodiscard]] const std::map<ObjectId, Entry>& entries() const { return entries_; }
  [[nodiscard]] const std::map<ObjectId, plan::Removal>& removals() const { return removals_; }
  [[nodiscard]] const plan::Outcome* outcomeOf(const ObjectId& id) const;

  /// Follows the source, bars it from adopting what it has lost, and returns the objects that are due.
  std::vector<const Located*> dueIn(Locations& source, TimePoint now);
  [[nodiscard]] TimePoint nextDue() const;

  void expedite(const std::function<bool(const Entry&)>& chosen);
  /// For a new revision: whatever is waiting tries again at once, and from the shortest wait.
  void restartWaiting();
  /// A watch saw the object with this fingerprint, or saw it go.
  void notice(const ObjectId& id, std::optional<std::size_t> fingerprint);
  /// A list of one resource, in `ns` or everywhere, found these of the set's objects and no others.
  void noticeListing(const kube::Resource& resource, const std::string& ns,
                     const std::map<ObjectId, std::size_t>& present);

  void absorb(const Work& work, const plan::SetId& set, TimePoint now);
  void absorb(const std::vector<Deletion>& deletions, TimePoint now);

  [[nodiscard]] std::vector<ObjectReport> report() const;

 private:
  void announce(const Work& work, const Entry& entry);
  void announce(const plan::Removal& removal);
  void backOffIfContested(const Work& work, Entry& entry, plan::Outcome& outcome, TimePoint now);

  Mode mode_;
  Events& events_;
  std::map<ObjectId, Entry> entries_;
  std::map<ObjectId, plan::Removal> removals_;
  RetrySchedule removalSchedule_;
};

}  // namespace crdsync::engine
