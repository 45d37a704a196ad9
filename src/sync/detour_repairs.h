#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "kube/writer.h"
#include "set/step.h"
#include "upgrade/owner_translation.h"

namespace crdsync::sync {

/// Keeps the detours of a server-side apply (see safety/detours.h) from changing what the apply of a custom
/// object does behind a conversion webhook. Thread-safe.
class DetourRepairs {
 public:
  /// Both must outlive it.
  DetourRepairs(const Context& context, kube::Writer& writer) : context_(context), writer_(writer) {}

  /// Makes crdsync's entries in the managedFields of `live` name the manifest's version, in the cluster too,
  /// which avoids their detour. Throws RemoteError.
  void moveOwnEntries(const Target& target, Json& live);
  /// After the apply over `before`, removes the values that it gave up and that came back from a stash.
  void removeRegainedValues(const Target& target, const Json& before, StepResult& result);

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
