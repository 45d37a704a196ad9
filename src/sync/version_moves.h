#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "kube/writer.h"
#include "set/step.h"
#include "upgrade/owner_translation.h"

namespace crdsync::sync {

/// Prepares the apply of a custom object whose manifest has moved to another version. The server would pass
/// the object through the version of the last apply, and lose whatever a conversion webhook drops on that
/// way. Thread-safe.
class VersionMoves {
 public:
  /// Both must outlive it.
  VersionMoves(const Context& context, kube::Writer& writer) : context_(context), writer_(writer) {}

  /// Makes crdsync's entries in the managedFields of `live` name the manifest's version, in the cluster too.
  /// Throws RemoteError.
  void moveOwnEntries(const Target& target, Json& live);

 private:
  struct Kind {
    Json generation;
    schema::Crd crd;
    std::unique_ptr<upgrade::OwnerTranslation> translation;  ///< Null without a webhook.
  };
  /// Null if crdsync may not read the CRD.
  std::shared_ptr<Kind> kindOf(const Target& target);

  const Context& context_;
  kube::Writer& writer_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Kind>> kinds_;  ///< By the name of the CRD.
};

}  // namespace crdsync::sync
