#include "sync/execution.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>

#include "core/log.h"
#include "core/parallel.h"
#include "core/text.h"
#include "prune/deleter.h"
#include "set/apply.h"
#include "set/serving.h"
#include "sync/dependencies.h"
#include "sync/planner.h"

namespace crdsync::sync {
namespace {

// For this long after a CRD changed, the server may still judge its objects by the old schema.
constexpr std::chrono::seconds kSchemaLag(1);
constexpr std::chrono::seconds kDiscoveryPatience(10);
constexpr std::size_t kMessageBytes = 4000;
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
      standingOf_(standings(plan.steps, results.steps, request)) {
  results.steps.reserve(plan.steps.size());
  for (const Step& step : plan.steps) {
    results.steps.push_back(StepResult::before(step));
    annotate_.push_back(step.annotate);
  }
  for (const std::size_t index :
       select([&](std::size_t one) { return plan.steps[one].writes && plan.steps[one].id().isCrd(); }))
    upgrades_.try_emplace(index, context, writer, plan.steps[index], request.commit, results.steps[index]);
}

Execution::Indexes Execution::select(const std::function<bool(std::size_t)>& wanted) const {
  Indexes selected;
  for (std::size_t index = 0; index < plan_.steps.size(); ++index) {
    if (wanted(index)) selected.push_back(index);
  }
  return selected;
}

bool Execution::hasBegun(std::size_t index) const {
  return upgrades_.contains(index) && upgrades_.at(index).hasBegun();
}

bool Execution::isUnfinished(std::size_t index) const {
  return upgrades_.contains(index) && upgrades_.at(index).isUnfinished();
}

void Execution::applyDefinitions() {
  applyStage(Stage::Definitions);
  awaitCrds();
}

void Execution::applyTheRest() {
  annotateAll(true);
  redefinedAt_ = context_.clock.now();
  for (const auto& [index, upgrade] : upgrades_) {
    const StepResult& result = results_.steps[index];
    if (result.applied())
      redefined_[plan_.steps[index].id()] =
          contains(result.outcome.findings, Severity::Breaking, &Finding::severity);
  }
  for (const Stage stage : {Stage::Prerequisites, Stage::Ordinary, Stage::Interceptors}) applyStage(stage);
  annotateAll(false);
  for (const auto& [index, upgrade] : upgrades_) {
    if (upgrade.isUnfinished() && results_.steps[index].servedVersions) finishUpgrade(index);
  }
}

void Execution::removeLeavers() {
  if (plan_.removals.empty()) return;
  results_.removals = plan_.removals;
  prune::applyCommitGuards(results_.removals, commitFacts(request_.source, standingOf_));
  prune::carryOutRemovals(context_, writer_, results_.removals);
}

void Execution::runMigrations() {
  for (const upgrade::Migration& migration : plan_.migrations)
    results_.migrations.push_back(upgrade::migrate(context_, writer_, migration));
}

void Execution::applyStage(Stage stage) {
  Indexes chosen = select([&](std::size_t index) {
    return plan_.steps[index].writes && stageOf(plan_.steps[index].id()) == stage;
  });
  if (stage == Stage::Definitions) {
    // The largest take longest, and would otherwise finish alone.
    std::ranges::stable_sort(chosen, std::greater(), [&](std::size_t index) {
      return plan_.steps[index].target.manifest->text.size();
    });
  }
  log::Progress progress("applying", chosen.size());
  parallelFor(chosen.size(), stage == Stage::Definitions ? kCrdWritesInFlight : kRequestsInFlight,
              [&](std::size_t position) {
                const std::size_t index = chosen[position];
                upgrades_.contains(index) ? applyCrd(index) : applyObject(index);
                progress.advance();
              });
}

void Execution::applyCrd(std::size_t index) {
  Outcome& outcome = results_.steps[index].outcome;
  try {
    upgrades_.at(index).begin([&] { return excusesOf(context_, plan_, request_); });
    if (hasBegun(index)) setState(outcome, State::Pending);
  } catch (const RemoteError& error) {
    outcome.replaceWith(Outcome::failed(error));
  }
}

void Execution::applyObject(std::size_t index) {
  const Step& step = plan_.steps[index];
  StepResult& result = results_.steps[index];
  if (auto obstacle = obstacleTo(step, standingOf_)) {
    result.outcome.replaceWith(std::move(obstacle->outcome));
    if (obstacle->anyWriteLoses) annotate_[index] = std::min(step.annotate, Annotate::OnceRewritten);
    return;
  }
  const Target* crd = request_.source.crdOf(step.id());
  const auto redefined = crd == nullptr ? redefined_.end() : redefined_.find(crd->id);
  const bool schemaMayLag = redefined != redefined_.end() && context_.clock.now() < redefinedAt_ + kSchemaLag;
  try {
    const Json live = step.liveObject();
    applyOver(context_, writer_, step, live, bodyToApply(context_.policy, step, live, request_.commit),
              result);
  } catch (const RemoteError& error) {
    result.outcome.replaceWith(Outcome::failed(error));
    if (schemaMayLag) result.outcome.retry = Retry::Soon;
    if (redefined != redefined_.end() && redefined->second)
      annotate_[index] = std::min(step.annotate, Annotate::OnceRewritten);
  }
}

void Execution::awaitCrds() {
  const Indexes crds = select([&](std::size_t index) {
    return plan_.steps[index].id().isCrd() &&
           (hasBegun(index) || results_.steps[index].outcome.state == State::Ready);
  });
  std::vector<AwaitedCrd> awaited;
  for (const std::size_t index : crds) {
    const Step& step = plan_.steps[index];
    // One that we leave as it is may serve other versions than its manifest.
    awaited.push_back(
        {step.id().name, !hasBegun(index) && step.liveCrd ? *step.liveCrd : *step.target.manifest->crd});
    setState(results_.steps[index].outcome, State::Pending);
  }
  std::optional<RemoteError> failure;
  try {
    const bool anyWritten = std::ranges::any_of(crds, [&](std::size_t index) { return hasBegun(index); });
    awaitServed(context_, awaited, anyWritten ? kDiscoveryPatience : Duration());
  } catch (const RemoteError& error) {
    failure = error;
  }
  for (std::size_t position = 0; position < crds.size(); ++position) {
    const AwaitedCrd& crd = awaited[position];
    StepResult& result = results_.steps[crds[position]];
    if (crd.served) {
      result.servedVersions = crd.info.servedVersions();
      if (!isUnfinished(crds[position])) setState(result.outcome, State::Ready);
    } else if (!crd.conflict.empty()) {
      result.outcome.replaceWith(Outcome::failed(crd.conflict, Retry::Later));
    } else if (failure) {
      result.outcome.replaceWith(failure->retry() == Retry::Soon
                                     ? Outcome::pending(result.outcome.action, failure->what())
                                     : Outcome::failed(*failure));
    }
    if (!crd.served && crd.installing) nudge(crds[position]);
  }
}

void Execution::finishUpgrade(std::size_t index) {
  Outcome& outcome = results_.steps[index].outcome;
  try {
    // The change may be harmless only because this object was to be rewritten first.
    for (std::size_t other = 0; other < plan_.steps.size(); ++other) {
      const ObjectId& id = plan_.steps[other].id();
      const auto& [its, write, live, paths, versions] = results_.steps[other];
      if (plan_.steps[index].target.manifest->crd->defines(id) && live && its.state == State::Failed)
        throw RemoteError(id.text() + " must be applied first: " + its.message,
                          its.retry.value_or(Retry::Later));
    }
    upgrades_.at(index).finish();
    if (outcome.state != State::Held) setState(outcome, State::Ready);
  } catch (const RemoteError& error) {
    Outcome stopped = Outcome::failed(error);
    stopped.message = "the migration is not finished: " + stopped.message;
    // What refuses an object today, such as an admission policy, may not tomorrow.
    if (stopped.retry == Retry::Never) stopped.retry = Retry::Later;
    outcome.replaceWith(std::move(stopped));
  }
  annotate(index);
}

void Execution::annotateAll(bool crds) {
  const Indexes chosen = select([&](std::size_t index) {
    const StepResult& result = results_.steps[index];
    return plan_.steps[index].id().isCrd() == crds && result.live &&
           (result.outcome.state != State::Ready || result.live->state != toString(State::Ready) ||
            !result.live->message.empty());
  });
  log::Progress progress("writing status", chosen.size());
  parallelFor(chosen.size(), crds ? kCrdWritesInFlight : kRequestsInFlight, [&](std::size_t position) {
    annotate(chosen[position]);
    progress.advance();
  });
}

void Execution::annotate(std::size_t index) {
  StepResult& result = results_.steps[index];
  Outcome& outcome = result.outcome;
  const bool allowed = annotate_[index] == Annotate::Always ||
                       (annotate_[index] == Annotate::OnceRewritten && result.applied());
  // A passing fault says nothing about the object, and would likely hit this write too.
  if (!allowed || !result.live || outcome.retry == Retry::Soon) return;
  const std::string message = outcome.state == State::Ready ? "" : abbreviate(outcome.message, kMessageBytes);
  if (result.live->state == toString(outcome.state) && result.live->message == message) return;
  try {
    writeState(context_, writer_, plan_.steps[index], outcome.state, message, result);
  } catch (const RemoteError& error) {
    const std::string why = std::string("its state could not be written: ") + error.what();
    if (outcome.state != State::Ready) {
      log::debug("{}: {}", plan_.steps[index].id().text(), why);
    } else {
      outcome.replaceWith(error.retry() == Retry::Soon ? Outcome::pending(outcome.action, why)
                                                       : Outcome::failed(why, error.retry()));
    }
  }
}

// If the server restarts between accepting a CRD's names and establishing it, it does the latter only at the
// CRD's next update, or after five minutes.
void Execution::nudge(std::size_t index) {
  constexpr const char* kNudged = "waiting for the API server to establish it";
  StepResult& result = results_.steps[index];
  if (annotate_[index] == Annotate::Never || !result.live || result.live->message == kNudged) return;
  try {
    writeState(context_, writer_, plan_.steps[index], State::Pending, kNudged, result);
  } catch (const RemoteError& error) {
    // It is Pending, so the next pass tries again.
    log::debug("{}: {}", plan_.steps[index].id().text(), error.what());
  }
}

}  // namespace crdsync::sync
