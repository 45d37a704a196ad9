#pragma once

#include <functional>
#include <map>
#include <vector>

#include "sync/executor.h"
#include "upgrade/upgrade.h"

namespace crdsync::sync {

/// Carries out one plan, stage by stage.
class Execution {
 public:
  Execution(const Context& context, kube::Writer& writer, const PlanRequest& request, const Plan& plan,
            Results& results);

  /// Applies the CRDs and Namespaces, and waits for discovery.
  void applyDefinitions();
  /// Applies everything else, and then finishes the upgrades of CRDs.
  void applyTheRest();
  void removeLeavers();
  void runMigrations();

 private:
  using Indexes = std::vector<std::size_t>;

  [[nodiscard]] Indexes select(const std::function<bool(std::size_t)>& wanted) const;
  void applyStage(Stage stage);
  void applyCrd(std::size_t index);
  void applyObject(std::size_t index);
  void awaitCrds();
  void finishUpgrade(std::size_t index);
  void annotateAll(bool crds);
  void annotate(std::size_t index);
  void nudge(std::size_t index);
  /// Whether the cluster has the CRD's versions as its manifest does.
  [[nodiscard]] bool hasBegun(std::size_t index) const;
  [[nodiscard]] bool isUnfinished(std::size_t index) const;

  const Context& context_;
  kube::Writer& writer_;
  const PlanRequest& request_;
  const Plan& plan_;
  Results& results_;
  StandingOf standingOf_;
  std::map<std::size_t, upgrade::Upgrade> upgrades_;
  std::vector<Annotate> annotate_;      ///< For each step.
  std::map<ObjectId, bool> redefined_;  ///< The CRDs that this pass changed, and whether in a breaking way.
  TimePoint redefinedAt_;
};

}  // namespace crdsync::sync
