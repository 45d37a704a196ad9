#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <unordered_set>
#include <vector>

#include "set/context.h"

namespace crdsync::upgrade {

/// A watch of a CRD's objects that is opened before the CRD changes. It keeps the old schema, so it shows the
/// values of late writes that no read shows any more. And the server ends it only once every request has
/// moved on to the new schema.
class SchemaWatch {
 public:
  /// Returns once the server has accepted it. Throws RemoteError.
  SchemaWatch(const Context& context, const kube::Resource& resource, kube::View view);

  /// To be called just before the CRD is written. Throws RemoteError if the watch has ended already.
  void expectEnd();
  /// Waits for the end. False if the watch broke off, and so may have missed a write.
  bool awaitEnd();

  /// To be called just before the CRD is deleted. From now on an object's deletion does not cancel its
  /// writes.
  void expectDeletion();
  /// Waits a moment. False once it has ended, or the deletion has come no further: a finalizer may keep the
  /// CRD for ever.
  bool awaitProgress();
  /// Whether it has ended, or has more objects waiting to be taken than `most`.
  bool hasLostTrack(std::size_t most);

  /// The objects as they were written, and that still exist. Of those before `crdRevision`, only the last of
  /// each.
  std::vector<Json> takeObjects(const std::string& crdRevision);

 private:
  void note(kube::WatchEvent event);

  const Context& context_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool open_ = false;
  std::optional<TimePoint> changeBegan_;
  std::optional<TimePoint> ended_;
  bool deleting_ = false;
  std::unordered_set<std::size_t> doomed_;  ///< Hashes of the UIDs that the deletion has reached.
  std::exception_ptr failure_;
  std::map<std::string, std::vector<Json>> written_;  ///< By UID.
  std::jthread thread_;
};

/// The revisions of one etcd are decimal numbers.
bool isEarlier(const std::string& revision, const std::string& other);

/// Opens a watch and closes it again, which also makes the server fill its cache. Throws RemoteError.
void probeWatch(const Context& context, const kube::Resource& resource);

}  // namespace crdsync::upgrade
