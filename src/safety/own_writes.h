#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "safety/write_trial.h"

namespace crdsync::safety {

/// The places at which a manifest has a value that its own version keeps, but the storage version prunes.
std::vector<FieldPath> valuesLostInStorage(const schema::Crd& crd, const Json& manifest);

/// Any write takes a custom object through one version into the storage version, and loses what either of
/// them lacks. This finds the writes of a plan that would.
class OwnWrites {
 public:
  /// The first three must outlive it.
  OwnWrites(const Context& context, const Targets& source, const std::vector<Step>& steps, bool onlyPreviews);

  /// The CRD of some of the plan's objects, as far as their backup and their accepts need it.
  struct Definition {
    Json live;
    std::string change;
    StandingAccepts accepts;
  };
  /// What a write loses, with someone's consent.
  struct Accepted {
    std::shared_ptr<const Definition> kind;
    WriteTrial::Views views;
  };
  struct Verdict {
    std::optional<Outcome> stop;
    /// The write may count for the change of its CRD, which waits for the same webhook. But it must not be
    /// made.
    std::optional<Outcome> stopWhenDue;
    bool dependsOnContent = false;  ///< It holds only for the object as it was read.
    std::vector<Finding> findings;
    Accepted accepted;
  };
  /// Throws RemoteError.
  Verdict judge(const Step& step);

  /// Whether no write to an object of the step's kind can lose anything in the cluster as it is now.
  bool hasOneVersion(const Step& step);

 private:
  struct Kind {
    bool unreadable = false;  ///< Its CRD is not ours to read.
    Json live;
    std::unique_ptr<WriteTrial> trial;  ///< Null if the CRD that the write will meet has one version.
    std::shared_ptr<const Definition> definition;  ///< Set along with `trial`.
  };

  Kind& kindOf(const Step& step);
  Verdict judgeUnreadable(const Step& step);

  const Context& context_;
  const Targets& source_;
  std::map<ObjectId, const Step*> crdSteps_;
  bool onlyPreviews_;
  std::map<std::string, Kind> kinds_;
};

}  // namespace crdsync::safety
