#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/clock.h"
#include "core/errors.h"
#include "core/object.h"
#include "crdsync/report.h"

namespace crdsync {

/// Tells of something that was let go.
struct BackupNote {
  std::string name;  ///< Empty if nothing could be saved.
  std::string message;
};

/// How an object stands: in a plan as it is expected to, in a result as it does.
struct Outcome {
  Action action = Action::Unchanged;
  State state = State::Ready;
  std::string message;
  std::vector<Finding> findings;
  std::optional<Retry> retry;  ///< Set if the object is not yet as it should be.
  Duration retryAfter{};
  /// Only a conversion webhook is in its way. That may run in the pod which waits for us to be ready.
  bool blockedByWebhook = false;
  BackupNote backup;
  std::string heldWith;  ///< The name of the CRD on whose account alone it is held.

  /// Becomes `other`, but keeps its findings.
  void replaceWith(Outcome other) {
    other.findings = std::move(findings);
    *this = std::move(other);
  }

  static Outcome skipped(std::string why) { return {.action = Action::Skipped, .message = std::move(why)}; }
  static Outcome held(std::string why) {
    return {.action = Action::Held, .state = State::Held, .message = std::move(why), .retry = Retry::Later};
  }
  static Outcome failed(std::string why, Retry retry) {
    return {.action = Action::Failed, .state = State::Failed, .message = std::move(why), .retry = retry};
  }
  static Outcome failed(const RemoteError& error) {
    Outcome outcome = failed(error.what(), error.retry());
    outcome.retryAfter = error.retryAfter();
    return outcome;
  }
  /// One-shot commands don't wait for that: the webhook may start only once they are done.
  static Outcome awaitingWebhook(Action action, std::string why) {
    return {.action = action,
            .state = State::Pending,
            .message = std::move(why),
            .retry = Retry::Later,
            .blockedByWebhook = true};
  }
  /// It will come right by itself.
  static Outcome pending(Action action, std::string why) {
    return {.action = action, .state = State::Pending, .message = std::move(why), .retry = Retry::Soon};
  }
};

ObjectReport reportOn(const ObjectId& id, const std::string& version, const std::string& file,
                      const Outcome& outcome);

}  // namespace crdsync
