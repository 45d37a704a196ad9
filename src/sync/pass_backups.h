#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "backup/keeper.h"
#include "sync/plan.h"
#include "upgrade/deletion_backup.h"

namespace crdsync::sync {

/// Puts it into the log, and into a Warning Event.
void publishNotice(const Context& context, kube::Writer& writer, const backup::Notice& notice);

/// The backups of one pass: it makes those for writes of objects and deletions of CRDs, and announces all.
class PassBackups {
 public:
  /// All arguments must outlive it.
  PassBackups(const Context& context, kube::Writer& writer, const Plan& plan);
  PassBackups(const PassBackups&) = delete;
  PassBackups& operator=(const PassBackups&) = delete;

  [[nodiscard]] const backup::Keeper& keeper() const { return keeper_; }

  /// Saves what the plan's writes of custom objects let go, and holds those for which that fails.
  void beforeWritingObjects(Results& results);
  /// Spends the accepts that those writes have used.
  void afterWritingObjects(const Results& results);

  /// Saves the objects of each CRD whose deletion is confirmed, before the set's own among them go. If that
  /// fails, nothing is deleted.
  void beforeRemoving(prune::Removals& removals);
  /// Saves the objects, or holds the deletion. Then it runs `deleteCrd`, if given, and adds the last writes.
  void aroundDeletingCrd(prune::Removal& removal, const std::function<void()>& deleteCrd);

  /// Gives the results the restore commands.
  void annotate(Results& results) const;

 private:
  void announce(const backup::Notice& notice);
  void saveObjectsOf(prune::Removal& removal, std::optional<upgrade::DeletionBackup>& saved);

  const Context& context_;
  const Plan& plan_;
  backup::Keeper keeper_;
  std::mutex mutex_;
  std::map<ObjectId, BackupNote> notes_;
  std::map<std::string, std::size_t> announced_;  ///< How many objects, by backup.
};

}  // namespace crdsync::sync
