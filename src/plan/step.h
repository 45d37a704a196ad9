#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/clock.h"
#include "core/errors.h"
#include "crdsync/report.h"
#include "plan/desired.h"
#include "plan/live_state.h"

namespace crdsync::plan {

/// What is to become of an object; and once the executor is done, what became of it.
struct Outcome {
  Action action = Action::Unchanged;
  State state = State::Ready;
  std::string message;
  std::vector<Finding> findings;
  std::optional<Retry> retry;  ///< Set if the object is not yet as it should be.
  Duration retryAfter{};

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
  /// It will come right by itself.
  static Outcome pending(Action action, std::string why) {
    return {.action = action, .state = State::Pending, .message = std::move(why), .retry = Retry::Soon};
  }
};

/// The plan for one object of the source.
struct Step {
  Target target;
  Outcome outcome;
  bool writes = false;       ///< The object is to be applied. It may be `unchanged`, and just new to the set.
  bool mayAnnotate = false;  ///< Its state annotations are ours to keep true.
  std::optional<LiveState> live;
  std::string liveText;            ///< The whole live object, unless its metadata was all that was needed.
  std::optional<CrdInfo> liveCrd;  ///< Likewise.
  std::vector<std::string> changedPaths;
  std::vector<std::string> takesOverFrom;
  std::vector<std::string> retiredVersions;  ///< Of a CRD: those that the cluster has and the manifest drops.
  std::vector<std::string> rivals;           ///< If it drifted: who set our fields.
  bool drifted = false;                      ///< The manifest is the one that we applied last.
  bool hidesValues = false;  ///< It may store values that its CRD no longer has, which any write would erase.
  bool awaitsWebhook = false;  ///< Only the controller's conversion webhook is in its way.

  [[nodiscard]] const ObjectId& id() const { return target.id; }
  [[nodiscard]] Json liveObject() const { return liveText.empty() ? Json() : Json::parse(liveText); }
  /// Replaces the outcome with one that involves no apply, and keeps the findings.
  void stopAt(Outcome stopped);
};

/// The plan for one object that has left the source.
struct Removal {
  enum class Way {
    Keep,     ///< It stays, and stays in the record.
    Forget,   ///< It is gone or not ours: only the record changes.
    Release,  ///< It stays, without our labels and annotations.
    Delete,
  };

  ObjectId id;
  std::string version;
  std::string file;
  Way way = Way::Keep;
  Outcome outcome;
  std::optional<LiveState> live;
  bool confirmed = false;
  bool moved = false;  ///< `file` is an excluded one that the record is to remember.
};

}  // namespace crdsync::plan
