#pragma once

#include <functional>
#include <string>
#include <unordered_set>

#include "backup/format.h"
#include "backup/store.h"
#include "set/outcome.h"

namespace crdsync::backup {

/// What is at risk could not be saved, so the change must not start.
class Failure : public Error {
 public:
  explicit Failure(const Error& cause);
  [[nodiscard]] Outcome hold() const;

 private:
  Retry retry_ = Retry::Later;
};

/// Tells users that values are let go, and how to get them back.
struct Notice {
  ObjectId crd;
  std::string uid;
  BackupNote note;
  std::size_t objects = 0;
};

/// What a pass lends to everything that lets values go.
struct Keeper {
  kube::Writer& writer;
  bool namespaceGoes = false;  ///< The pass deletes the set's Namespace.
  /// Called from any thread.
  std::function<void(const Notice&)> announce;

  /// Throws Failure if no backup could be stored now.
  void probe(const Context& context) const;
  /// For a loss of which there is nothing to save.
  void announceUnsaved(const Json& liveCrd, const std::string& message) const;
};

/// Writes one attempt at a backup, as a stream. It needs no right but that to create, and so tells what an
/// earlier attempt has stored by the names of the pieces. Its calls throw Failure.
class Recorder {
 public:
  /// `keeper` must outlive it. Of `occasion`, the reason and the two flags count.
  Recorder(const Context& context, const Keeper& keeper, std::string name, const Json& liveCrd,
           Index occasion);

  /// Ignores an entry that has nothing at stake and cancels nothing.
  void add(const Entry& entry);
  /// Completes the take, and announces it. Does nothing to one that has no entry.
  void seal();
  void setReason(std::string reason) { take_.reason = std::move(reason); }

 private:
  void storePart(std::string_view content);
  void claimAttempt();

  const Keeper& keeper_;
  std::unique_ptr<Store> store_;
  bool storeIsDoomed_;
  std::string name_;
  std::string crdUid_;
  Index take_;
  std::string definition_;  ///< Each take of a deletion starts with it.
  std::string pending_;
  bool hasEntries_ = false;
  std::size_t announced_ = 0;
  std::unordered_set<std::size_t> saved_;  ///< Hashes of UIDs.
};

}  // namespace crdsync::backup
