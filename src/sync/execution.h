#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "sync/detour_repairs.h"
#include "sync/executor.h"
#include "sync/pass_backups.h"
#include "sync/state_annotations.h"
#include "upgrade/upgrade.h"

namespace crdsync::sync {

/// Carries out one plan, stage by stage.
class Execution {
 public:
  Execution(const Context& context, kube::Writer& writer, const PlanRequest& request, const Plan& plan,
            Results& results);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution() { request_.handover->offer({}); }

  /// Applies the CRDs and Namespaces, and waits for discovery.
  void applyDefinitions();
  /// Applies the objects whose CRD is not in the middle of an upgrade.
  void applyOrdinaryObjects();
  /// Finishes the upgrades that have waited for that. False if there is none.
  bool finishUpgrades(bool mayRemove);
  /// Applies the objects that have waited for those, and then what intercepts requests.
  void applyTheRest();
  void removeLeavers();
  void runMigrations();
  /// After a handover, this takes the place of the stages above that were left out.
  void annotateKeptCrds();
  /// However the pass has ended, it leaves no CRD read-only for an untried webhook if it can help it.
  void takeBackReplacements();
  void reportBackups() { backups_.annotate(results_); }

 private:
  using Indexes = std::vector<std::size_t>;

  [[nodiscard]] Indexes select(const std::function<bool(std::size_t)>& wanted) const;
  [[nodiscard]] bool isKept(std::size_t index) const { return kept_.contains(plan_.steps[index].id()); }
  /// Runs `work` on the step, unless that has been handed over to a later pass.
  void ifStillOurs(std::size_t index, const std::function<void()>& work);
  void applyAll(const Indexes& chosen, std::size_t width);
  void applyPrerequisites(const Indexes& chosen);
  [[nodiscard]] Indexes writesOf(Stage stage) const;
  /// Takes the CRDs of an atomic source up to the point of no return, and calls all off if one can't go on.
  void prepareTogether(const Indexes& definitions);
  /// Why an atomic source's objects must wait, by what has happened so far.
  [[nodiscard]] std::optional<Outcome> holdOnAll() const;
  /// Runs `work` on the step's upgrade, and notes its failure.
  void upgradeSafely(std::size_t index, const std::function<void(upgrade::Upgrade&)>& work);
  void applyCrd(std::size_t index);
  void applyObject(std::size_t index);
  void write(std::size_t index);
  void applyJudged(const Step& step, Json live, StepResult& result);
  void awaitCrds(const Indexes& crds);
  /// Why the objects that excuse the CRD's change have not all moved yet, if they may still.
  std::optional<Outcome> moveExcusingObjects(std::size_t crd, bool mayRemove);
  void finishUpgrade(std::size_t index, bool mayRemove);
  void carryOut(prune::Removals& removals);
  /// The index of the step that changes the object's CRD, if there is one.
  [[nodiscard]] std::optional<std::size_t> upgradeOf(const ObjectId& id) const;

  const Context& context_;
  kube::Writer& writer_;
  const PlanRequest& request_;
  const Plan& plan_;
  Results& results_;
  StandingOf standingOf_;
  safety::Excuses excuses_;
  PassBackups backups_;
  StateAnnotations states_;
  DetourRepairs detourRepairs_;
  std::map<std::size_t, upgrade::Upgrade> upgrades_;
  std::map<ObjectId, std::size_t> upgradeIndexes_;
  std::set<std::size_t> unfinished_;  ///< The upgrades that wait for the rest of the pass.
  Indexes deferred_;                  ///< The objects that wait for those.
  Indexes deferredPrerequisites_;
  std::optional<Outcome> heldTogether_;  ///< As of the start of the current stage.
  std::set<ObjectId> removedEarly_;
  std::set<ObjectId> kept_;  ///< The CRDs that this pass finishes even after a handover.
  std::mutex mutex_;
  std::map<std::string, Outcome> missingNamespaces_;  ///< With the refusal that showed it.
};

}  // namespace crdsync::sync
