#pragma once

#include <functional>
#include <vector>

#include "backup/keeper.h"
#include "upgrade/schema_watch.h"

namespace crdsync::upgrade {

/// The backup of a CRD that is about to be deleted, with all its objects. Its calls throw backup::Failure if
/// that can't be stored, and RemoteError if the objects can't be read.
class DeletionBackup {
 public:
  /// Returns once the backup is complete. `context` and `keeper` must outlive it.
  DeletionBackup(const Context& context, const backup::Keeper& keeper, const Json& crd);

  /// Adds what has been written since.
  void catchUp();
  /// Runs `deleteCrd`, and adds what is written until the server has deleted the objects.
  void follow(const std::function<void()>& deleteCrd);
  [[nodiscard]] bool hasLostTrack(std::size_t mostWrites) { return watch_.hasLostTrack(mostWrites); }

 private:
  void save(const std::vector<Json>& objects);

  SchemaWatch watch_;
  backup::Recorder recorder_;
};

}  // namespace crdsync::upgrade
