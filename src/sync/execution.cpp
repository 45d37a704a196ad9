#include "sync/execution.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <set>
#include <string>

#include "core/log.h"
#include "core/parallel.h"
#include "prune/deleter.h"
#include "set/apply.h"
#include "set/serving.h"
#include "sync/atomicity.h"
#include "sync/departed_crds.h"
#include "sync/dependencies.h"
#include "sync/planner.h"
#include "upgrade/winding_up.h"

namespace crdsync::sync {
namespace {

using upgrade::Phase;

constexpr std::chrono::seconds kDiscoveryPatience(10);
constexpr std::chrono::milliseconds kGraceAfterACancel(1500);  // The agent promises to exit within 2 s.
constexpr const char* kNotYetServed = "waiting for discovery to serve it";

void setState(Outcome& outcome, State state) {
  outcome.state = state;
  outcome.retry = state == State::Ready ? std::nullopt : std::optional(Retry::Soon);
  if (state == State::Pending && outcome.message.empty()) outcome.message = kNotYetServed;
  if (state == State::Ready && outcome.message == kNotYetServed) outcome.message.clear();
}

}  // namespace

Execution::Execution(const Context& context, kube::Writer& writer, const PlanRequest& request,
                     const Plan& plan, Results& results)
    : context_(context),
      writer_(writer),
      request_(request),
      plan_(plan),
      results_(results),
      standingOf_(standings(plan.steps, results.steps, request)),
      excuses_(excusesOf(context, plan, request)),
      backups_(context, writer, plan),
      states_(context, writer, plan, results),
      detourRepairs_(context, writer) {
  results.steps.reserve(plan.steps.size());
  std::set<ObjectId> crdsWithWrites;
  for (const Step& step : plan.steps) {
    results.steps.push_back(StepResult::before(step));
    if (const Target* crd = request.source.crdOf(step.id()); crd != nullptr && step.writes)
      crdsWithWrites.insert(crd->id);
  }
  for (const std::size_t index : writesOf(Stage::Definitions)) {
    const Step& step = plan.steps[index];
    if (!step.id().isCrd()) continue;
    upgrades_.try_emplace(index, context, writer, step,
                          step.live ? plan.upgrades.at(step.id()) : upgrade::Intent(),
                          upgrade::Upgrade::Surroundings{request.source, excuses_, backups_.keeper(),
                                                         request.commit, crdsWithWrites.contains(step.id())},
                          results.steps[index]);
    upgradeIndexes_.emplace(step.id(), index);
  }
  kept_ = request.handover->offer(migrationsToKeep(plan, request), [this](const Handover::Crds& kept) {
    Handover::Writes writes;
    for (std::size_t index = 0; index < plan_.steps.size(); ++index) {
      if (!kept.contains(plan_.steps[index].id()) && results_.steps[index].applied())
        writes.emplace_back(plan_.steps[index], results_.steps[index]);
    }
    return writes;
  });
}

void Execution::ifStillOurs(std::size_t index, const std::function<void()>& work) {
  isKept(index) ? work() : static_cast<void>(request_.handover->unlessTaken(work));
}

void Execution::annotateKeptCrds() {
  for (const std::size_t index : select(std::bind_front(&Execution::isKept, this))) states_.write(index);
}

void Execution::takeBackReplacements() {
  for (std::size_t index = 0; index < plan_.steps.size(); ++index) {
    const Step& step = plan_.steps[index];
    const StepResult& result = results_.steps[index];
    // An earlier pass may have left it so, and this one was stopped before it could begin the change.
    const bool wasLeft = step.liveCrd && result.outcome.state != State::Ready;
    try {
      if (upgrades_.contains(index) ? !upgrades_.at(index).triesAReplacement()
                                    : !wasLeft || !UpgradeNotes::of(step.liveObject()).triesAReplacement())
        continue;
      // The retry goes on from here. To start afresh might meet the same fault for ever.
      if (result.applied() && result.outcome.retry == Retry::Soon && !context_.stop.stop_requested()) {
        log::warn("{} is read-only until the next pass", step.id().text());
        continue;
      }
      const Deadline grace(kGraceAfterACancel);
      const Context context = context_.stop.stop_requested() ? context_.until(grace.token()) : context_;
      ifStillOurs(index, [&] { upgrade::takeBackReplacement(context, writer_, step); });
    } catch (const RemoteError& error) {
      log::warn("{} may be read-only until the next pass: {}", step.id().text(), error.what());
    } catch (const Cancelled&) {
      log::warn("{} may be read-only until the next pass", step.id().text());
    }
  }
}

Execution::Indexes Execution::select(const std::function<bool(std::size_t)>& wanted) const {
  Indexes selected;
  for (std::size_t index = 0; index < plan_.steps.size(); ++index) {
    if (wanted(index)) selected.push_back(index);
  }
  return selected;
}

void Execution::runMigrations() {
  for (const upgrade::Migration& migration : plan_.migrations)
    results_.migrations.push_back(upgrade::migrate(context_, backups_.keeper(), migration));
}

Execution::Indexes Execution::writesOf(Stage stage) const {
  return select([&](std::size_t index) {
    return plan_.steps[index].writes && stageOf(plan_.steps[index].id()) == stage;
  });
}

std::optional<std::size_t> Execution::upgradeOf(const ObjectId& id) const {
  const Target* crd = request_.source.crdOf(id);
  return crd != nullptr && upgradeIndexes_.contains(crd->id) ? std::optional(upgradeIndexes_.at(crd->id))
                                                             : std::nullopt;
}

void Execution::applyDefinitions() {
  Indexes chosen = writesOf(Stage::Definitions);
  // The backups of the CRDs go there.
  const auto ownNamespace = std::ranges::find(chosen, ObjectId{"", "Namespace", "", context_.policy.set.ns},
                                              [&](std::size_t index) { return plan_.steps[index].id(); });
  if (ownNamespace != chosen.end()) {
    ifStillOurs(*ownNamespace, [&] { applyObject(*ownNamespace); });
    chosen.erase(ownNamespace);
  }
  // The largest take longest, and would otherwise finish alone.
  std::ranges::stable_sort(chosen, std::greater(), [&](std::size_t index) {
    return plan_.steps[index].target.manifest->text.size();
  });
  if (request_.source.atomic) prepareTogether(chosen);
  applyAll(chosen, kCrdWritesInFlight);
  const auto hasFailed = [&](std::size_t index) {
    return results_.steps[index].outcome.state == State::Failed;
  };
  for (const auto& [index, upgrade] : upgrades_) {
    if (!hasFailed(index) && !isEnd(upgrade.phase())) unfinished_.insert(index);
  }
  awaitCrds(select(std::bind_front(&Execution::isKept, this)));
  request_.handover->unlessTaken([&] {
    awaitCrds(select([&](std::size_t index) { return plan_.steps[index].id().isCrd() && !isKept(index); }));
  });
}

std::optional<Outcome> Execution::holdOnAll() const {
  if (!request_.source.atomic) return std::nullopt;
  for (const auto& [index, upgrade] : upgrades_) {
    if (auto hold = holdOnTheRest(plan_.steps[index].id(), results_.steps[index].outcome)) return hold;
  }
  return std::nullopt;
}

void Execution::prepareTogether(const Indexes& definitions) {
  Indexes crds;
  std::ranges::copy_if(definitions, std::back_inserter(crds),
                       [&](std::size_t index) { return upgrades_.contains(index); });
  // A first install leaves nothing half upgraded.
  if (crds.size() < 2 ||
      std::ranges::none_of(crds, [&](std::size_t index) { return plan_.steps[index].live.has_value(); }))
    return;
  parallelFor(crds.size(), kCrdWritesInFlight,
              [&](std::size_t position) { upgradeSafely(crds[position], &upgrade::Upgrade::prepare); });
  const std::optional<Outcome> hold = holdOnAll();
  for (const std::size_t index : crds) {
    if (!hold || !movesWithTheRest(plan_.steps[index]) ||
        results_.steps[index].outcome.state == State::Failed)
      continue;
    if (upgrades_.at(index).phase() < Phase::Done) states_.limit(index, Annotate::OnceRewritten);
    upgradeSafely(index, [&](upgrade::Upgrade& upgrade) { upgrade.callOff(*hold); });
  }
}

void Execution::applyOrdinaryObjects() {
  states_.writeAll(true);
  backups_.beforeWritingObjects(results_);
  if (request_.source.atomic && !unfinished_.empty()) {
    // An upgrade may still be held. Until that is known, only the objects that excuse one are written.
    deferred_ = writesOf(Stage::Ordinary);
    deferredPrerequisites_ = writesOf(Stage::Prerequisites);
    return;
  }
  applyPrerequisites(writesOf(Stage::Prerequisites));
  Indexes now;
  for (const std::size_t index : writesOf(Stage::Ordinary)) {
    const auto crd = upgradeOf(plan_.steps[index].id());
    (crd && unfinished_.contains(*crd) ? deferred_ : now).push_back(index);
  }
  applyAll(now, kRequestsInFlight);
}

bool Execution::finishUpgrades(bool mayRemove) {
  const Indexes waiting(unfinished_.begin(), unfinished_.end());
  for (const std::size_t index : waiting) {
    // One that is past the point of no return had better finish.
    if (const auto hold = holdOnAll(); hold && upgrades_.at(index).phase() < Phase::Fencing)
      upgradeSafely(index, [&](upgrade::Upgrade& upgrade) { upgrade.callOff(*hold); });
    ifStillOurs(index, [&] { finishUpgrade(index, mayRemove); });
  }
  return !waiting.empty();
}

void Execution::applyTheRest() {
  applyPrerequisites(deferredPrerequisites_);
  applyAll(deferred_, kRequestsInFlight);
  applyAll(writesOf(Stage::Interceptors), kRequestsInFlight);
  backups_.afterWritingObjects(results_);
  states_.writeAll(false);
}

void Execution::removeLeavers() {
  if (plan_.removals.empty()) return;
  prune::Removals rest = plan_.removals;
  std::erase_if(rest, [&](const prune::Removal& removal) { return removedEarly_.contains(removal.id); });
  prune::applyCommitGuards(rest, commitFacts(request_.source, standingOf_));
  // Releasing a CRD removes the notes that winding up needs. Winding up may unserve the version through which
  // an object is deleted.
  const auto late = std::ranges::stable_partition(rest, [](const prune::Removal& removal) {
    return !removal.windsUp || removal.way != prune::Removal::Way::Release;
  });
  prune::Removals releases(late.begin(), late.end());
  rest.erase(late.begin(), late.end());
  carryOut(rest);
  windUpDeparted(context_, &writer_, request_.source, rest);
  windUpDeparted(context_, &writer_, request_.source, releases);
  carryOut(releases);
  std::ranges::move(rest, std::back_inserter(results_.removals));
  std::ranges::move(releases, std::back_inserter(results_.removals));
}

void Execution::carryOut(prune::Removals& removals) {
  backups_.beforeRemoving(removals);
  prune::carryOutRemovals(context_, writer_, removals,
                          std::bind_front(&PassBackups::aroundDeletingCrd, &backups_));
}

void Execution::applyAll(const Indexes& chosen, std::size_t width) {
  heldTogether_ = holdOnAll();
  log::Progress progress("applying", chosen.size());
  parallelFor(chosen.size(), width, [&](std::size_t position) {
    const std::size_t index = chosen[position];
    ifStillOurs(index, [&] { upgrades_.contains(index) ? applyCrd(index) : applyObject(index); });
    progress.advance();
  });
}

// Kubernetes deletes a token that comes before its ServiceAccount.
void Execution::applyPrerequisites(const Indexes& chosen) {
  Indexes tokens;
  Indexes others;
  for (const std::size_t index : chosen)
    (plan_.steps[index].target.manifest->account.empty() ? others : tokens).push_back(index);
  applyAll(others, kRequestsInFlight);
  applyAll(tokens, kRequestsInFlight);
}

void Execution::applyCrd(std::size_t index) {
  Outcome& outcome = results_.steps[index].outcome;
  if (outcome.state != State::Failed) upgradeSafely(index, &upgrade::Upgrade::begin);
  if (outcome.state == State::Ready) setState(outcome, State::Pending);
}

void Execution::upgradeSafely(std::size_t index, const std::function<void(upgrade::Upgrade&)>& work) {
  Outcome& outcome = results_.steps[index].outcome;
  try {
    work(upgrades_.at(index));
  } catch (const RemoteError& error) {
    outcome.replaceWith(Outcome::failed(error));
  } catch (const Cancelled&) {
    if (results_.steps[index].applied())
      outcome.replaceWith(Outcome::pending(
          outcome.action, "the CRD is being changed in steps, and does not match its manifest yet"));
    throw;
  }
}

void Execution::applyObject(std::size_t index) {
  Outcome& outcome = results_.steps[index].outcome;
  if (outcome.state != State::Ready) return;  // It was to excuse the change of its CRD, and failed.
  if (auto obstacle = obstacleTo(plan_.steps[index], standingOf_))
    return outcome.replaceWith(std::move(*obstacle));
  if (heldTogether_ && movesWithTheRest(plan_.steps[index])) {
    states_.limit(index, Annotate::Never);
    return outcome.replaceWith(*heldTogether_);
  }
  const std::string& ns = plan_.steps[index].id().ns;
  if (const std::scoped_lock lock(mutex_); missingNamespaces_.contains(ns))
    return outcome.replaceWith(missingNamespaces_.at(ns));
  write(index);
  if (outcome.message != "namespaces \"" + ns + "\" not found") return;
  const std::scoped_lock lock(mutex_);
  missingNamespaces_.emplace(ns, outcome);
}

/// A busy object has moved on by the time that its turn comes, in every pass. So it is judged again as it is.
void Execution::applyJudged(const Step& step, Json live, StepResult& result) {
  constexpr int kAttempts = 10;
  for (int attempt = 1;; ++attempt) {
    bool needsItAsRead = true;
    try {
      detourRepairs_.moveOwnEntries(step.target, live);
      needsItAsRead = step.onlyAsRead;
      applyOver(context_, writer_, step, live, bodyToApply(context_.policy, step, live, request_.commit),
                result);
      return detourRepairs_.removeRegainedValues(step.target, live, result);
    } catch (const kube::ApiError& error) {
      if (error.code() != 409 || !needsItAsRead || attempt == kAttempts) throw;
      const Json now = context_.reader.get(step.target.path(), context_.stop).value_or(nullptr);
      if (at(now, "metadata", "uid") != at(live, "metadata", "uid") ||
          SetId::labelledOn(at(now, "metadata")) != SetId::labelledOn(at(live, "metadata")))
        throw;
      const auto verdict = step.target.resource.custom
                               ? safety::OwnWrites(context_, request_.source, plan_.steps, false).judge(step)
                               : safety::OwnWrites::Verdict();
      if (verdict.stop || verdict.stopWhenDue || !verdict.findings.empty()) throw;
      live = now;
    }
  }
}

void Execution::write(std::size_t index) {
  const Step& step = plan_.steps[index];
  StepResult& result = results_.steps[index];
  if (step.stopWhenDue) return result.outcome.replaceWith(*step.stopWhenDue);
  try {
    // One that excused the change of its CRD is applied again, since the wider CRD may not have kept all of
    // it.
    const bool again = result.applied();
    StepResult repeated;
    const Json live =
        again ? context_.reader.get(step.target.path(), context_.stop).value_or(nullptr) : step.liveObject();
    applyJudged(step, live, again ? repeated : result);
    if (again) result.live = repeated.live;
  } catch (const RemoteError& error) {
    result.outcome.replaceWith(Outcome::failed(error));
    // Its CRD may have come to hide some of its values just now.
    const auto crd = upgradeOf(step.id());
    if (crd && contains(results_.steps[*crd].outcome.findings, Severity::Breaking, &Finding::severity))
      states_.limit(index, Annotate::OnceRewritten);
  }
}

void Execution::awaitCrds(const Indexes& candidates) {
  Indexes crds;
  std::vector<AwaitedCrd> awaited;
  for (const std::size_t index : candidates) {
    const Step& step = plan_.steps[index];
    Outcome& outcome = results_.steps[index].outcome;
    const upgrade::Upgrade* upgrade = upgrades_.contains(index) ? &upgrades_.at(index) : nullptr;
    if (upgrade == nullptr ? outcome.state != State::Ready
                           : outcome.state != State::Pending || upgrade->phase() == Phase::StoringDefaults)
      continue;
    // One that we leave as it is may serve other versions than its manifest.
    const schema::Crd& manifest = *step.target.manifest->crd;
    awaited.push_back({step.id().name, upgrade == nullptr ? step.liveCrd.value_or(manifest)
                                       : hasManifestsVersions(upgrade->phase()) ? manifest
                                                                                : upgrade->usable()});
    crds.push_back(index);
    if (upgrade == nullptr) setState(outcome, State::Pending);
  }
  std::optional<RemoteError> failure;
  try {
    const bool anyWritten =
        std::ranges::any_of(crds, [&](std::size_t index) { return upgrades_.contains(index); });
    awaitServed(context_, awaited, anyWritten ? kDiscoveryPatience : Duration());
  } catch (const RemoteError& error) {
    failure = error;
  }
  for (std::size_t position = 0; position < crds.size(); ++position) {
    const std::size_t index = crds[position];
    const AwaitedCrd& crd = awaited[position];
    StepResult& result = results_.steps[index];
    const Phase phase = upgrades_.contains(index) ? upgrades_.at(index).phase() : Phase::Done;
    if (crd.served) {
      if (phase != Phase::Moving) {
        result.servedVersions = crd.info.servedVersions();
        request_.handover->noteServed(plan_.steps[index].id(), *result.servedVersions);
      }
      if (phase == Phase::Done) setState(result.outcome, State::Ready);
      continue;
    }
    unfinished_.erase(index);
    if (!crd.conflict.empty()) {
      result.outcome.replaceWith(Outcome::failed(crd.conflict, Retry::Later));
    } else if (failure) {
      result.outcome.replaceWith(failure->retry() == Retry::Soon
                                     ? Outcome::pending(result.outcome.action, failure->what())
                                     : Outcome::failed(*failure));
    }
    if (crd.installing) states_.nudge(index);
  }
}

std::optional<Outcome> Execution::moveExcusingObjects(std::size_t crd, bool mayRemove) {
  const std::set<ObjectId>& excused = upgrades_.at(crd).excused();
  prune::Removals removals;
  std::ranges::copy_if(plan_.removals, std::back_inserter(removals), [&](const prune::Removal& removal) {
    return mayRemove && excused.contains(removal.id);
  });
  // An object that leaves may have been renamed, so then its successor must come first.
  Indexes writes;
  std::ranges::copy_if(deferred_, std::back_inserter(writes), [&](std::size_t index) {
    const ObjectId& id = plan_.steps[index].id();
    return upgradeOf(id) == crd && (excused.contains(id) || !removals.empty());
  });
  parallelFor(writes.size(), kRequestsInFlight, [&](std::size_t position) {
    if (results_.steps[writes[position]].outcome.state == State::Ready) write(writes[position]);
  });

  const Outcome underWay;
  const StandingOf standingOf = [&](const ObjectId& id) {
    return upgradeIndexes_.contains(id) && unfinished_.contains(upgradeIndexes_.at(id)) ? Standing{&underWay}
                                                                                        : standingOf_(id);
  };
  prune::applyCommitGuards(removals, commitFacts(request_.source, standingOf));
  carryOut(removals);

  std::optional<Outcome> wait;
  const auto waitFor = [&](const ObjectId& id, const Outcome& its) {
    if (its.retry == Retry::Soon)
      wait = Outcome::pending(Action::Configured, "the CRD's change is finished once " + id.text() +
                                                      " has been rewritten or deleted: " + its.message);
  };
  for (const std::size_t index : writes) waitFor(plan_.steps[index].id(), results_.steps[index].outcome);
  for (prune::Removal& removal : removals) {
    waitFor(removal.id, removal.outcome);
    removedEarly_.insert(removal.id);
    results_.removals.push_back(std::move(removal));
  }
  return wait;
}

void Execution::finishUpgrade(std::size_t index, bool mayRemove) {
  StepResult& result = results_.steps[index];
  upgrade::Upgrade& upgrade = upgrades_.at(index);
  try {
    std::optional<Outcome> wait;
    if (upgrade.phase() == Phase::Moving &&
        !request_.handover->unlessTaken([&] { wait = moveExcusingObjects(index, mayRemove); }))
      wait = Outcome::pending(Action::Configured, "its change goes on after the newer commit");
    if (wait) {
      result.outcome.replaceWith(std::move(*wait));
    } else {
      upgrade.finish();
      result.servedVersions.reset();
      awaitCrds({index});
    }
  } catch (const RemoteError& error) {
    Outcome stopped = Outcome::failed(error);
    stopped.message = "the change is not finished: " + stopped.message;
    // What refuses an object today, such as an admission policy, may not tomorrow.
    if (stopped.retry == Retry::Never) stopped.retry = Retry::Later;
    result.outcome.replaceWith(std::move(stopped));
  }
  unfinished_.erase(index);
  states_.write(index);
}

}  // namespace crdsync::sync
