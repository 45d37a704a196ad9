#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kube/writer.h"
#include "safety/excuses.h"
#include "upgrade/phase.h"

namespace crdsync::upgrade {

/// Takes one CRD through the phases of its change. Its calls throw RemoteError.
class Upgrade {
 public:
  /// All but `commit` must outlive it. What happens is noted in `result`.
  Upgrade(const Context& context, kube::Writer& writer, const Step& step, std::string commit,
          StepResult& result)
      : context_(context), writer_(writer), step_(step), commit_(std::move(commit)), result_(result) {}

  /// Goes on until the source's objects can be applied.
  void begin(const std::function<safety::Excuses()>& excuses);
  /// Does the rest, once they are.
  void finish();

  /// The manifest's versions are in the cluster.
  [[nodiscard]] bool hasBegun() const { return isUnfinished() || phase_ == Phase::Done; }
  [[nodiscard]] bool isUnfinished() const {
    return phase_ == Phase::Migrating || phase_ == Phase::RenamingManagers;
  }

 private:
  void advance();
  void applyWithRetiredVersions(const Json& live, bool served);
  /// The CRD, which must be as this upgrade last saw or applied it.
  [[nodiscard]] Json readCrd() const;

  const Context& context_;
  kube::Writer& writer_;
  const Step& step_;
  std::string commit_;
  StepResult& result_;
  Facts facts_;
  Phase phase_ = Phase::TryingStorage;
  bool mayHaveChanged_ = false;  ///< The CRD is no longer the one that the plan read.
};

/// What applying the step involves besides the write itself, for a diff.
std::vector<std::string> describePhases(const Step& step);

}  // namespace crdsync::upgrade
