#pragma once

#include <functional>
#include <memory>
#include <string>

#include "backup/keeper.h"
#include "guard/review.h"

namespace crdsync::guard {

/// The start of a command. Flux removes whatever kubectl has set under its own name.
inline std::string annotatingCommand(const std::string& crdName) {
  return "kubectl annotate crd " + crdName + " --overwrite --field-manager=crdsync-consent";
}

/// What an inquiry works with. All of it must outlive the inquiry.
struct Means {
  Context context;
  kube::Writer& writer;
  /// Tells the log and the cluster of a backup. Called from any thread.
  std::function<void(const backup::Notice&)> announce;
};

/// Finds out whether one write of a CRD may go through. It can be asked again when that write is retried, and
/// then only catches up. One thread uses it at a time.
class Inquiry {
 public:
  virtual ~Inquiry() = default;

  /// The same for all requests that this inquiry can answer.
  [[nodiscard]] virtual std::string key() const = 0;
  /// If not, decide() returns at once.
  [[nodiscard]] virtual bool needsObjects() const = 0;
  /// Backs up what an admitted write lets go, unless it is a dry run. Throws RemoteError and backup::Failure.
  virtual Decision decide(bool dryRun) = 0;
  /// It can no longer tell what has been written since it listed the objects.
  [[nodiscard]] virtual bool hasLostTrack() = 0;

 protected:
  /// That many written objects may wait in memory for a retry.
  static constexpr std::size_t kMostWrites = 2000;
};

/// `prompt` ends with the request, and serves for what it must know at once. Throws RemoteError.
std::unique_ptr<Inquiry> inquireIntoChange(const Means& means, const Context& prompt, Review review);
std::unique_ptr<Inquiry> inquireIntoDeletion(const Means& means, Review review);

/// crdsync does not know which accepts the guard has spent, so this stops it from using one again.
Decision decideOnOwnWrite(const Context& context, const Review& review);

}  // namespace crdsync::guard
