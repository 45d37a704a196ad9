#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backup/format.h"
#include "backup/store.h"
#include "crdsync/backup.h"

namespace crdsync::backup {

/// Reads one backup. Its calls throw Error.
class Archive {
 public:
  /// `store` must outlive it. Throws if there is no such backup, or if it is incomplete.
  Archive(Store& store, const std::string& name);
  Archive(Store& store, std::string name, const std::vector<std::string>& pieces);

  [[nodiscard]] BackupInfo info() const;
  [[nodiscard]] bool isOfDeletion() const { return takes_.front().ofDeletion; }
  /// The CRD that was deleted.
  [[nodiscard]] Json definition() const;
  /// Hands over the latest entry of each object in each version, a few at a time.
  void forEachBatch(const std::function<void(const std::vector<Entry>&)>& visit) const;

 private:
  /// Stops once `visit` returns false.
  void forEachEntry(const Index& take, const std::function<bool(Entry, std::size_t bytes)>& visit) const;
  [[noreturn]] void throwUnusable(const std::string& why) const;

  Store& store_;
  std::string name_;
  std::vector<Index> takes_;
};

/// An empty `crdName` means those of every CRD.
BackupList listBackups(Store& store, const std::string& crdName);

/// Also deletes one that is incomplete or damaged. Throws Error if there is none.
void deleteBackup(Store& store, kube::Writer& writer, const std::string& name);

}  // namespace crdsync::backup
