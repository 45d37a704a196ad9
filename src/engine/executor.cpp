#include "engine/executor.h"

#include "core/log.h"
#include "core/parallel.h"
#include "engine/deleter.h"
#include "engine/migration.h"
#include "engine/readiness.h"
#include "engine/storage_trial.h"
#include "engine/writer.h"

namespace crdsync::engine {
namespace {

using plan::Outcome;
using plan::Stage;

// For this long after a CRD changed, the server may still judge its objects by the old schema.
constexpr std::chrono::seconds kSchemaLag(1);
constexpr std::chrono::seconds kDiscoveryPatience(10);
constexpr const char* kNotYetServed = "waiting for discovery to serve it";

std::vector<Work*> select(Plan& plan, const std::function<bool(const Work&)>& wanted) {
  std::vector<Work*> selected;
  for (Work& work : plan.work) {
    if (wanted(work)) selected.push_back(&work);
  }
  return selected;
}

void setState(Outcome& outcome, State state) {
  outcome.state = state;
  outcome.retry = state == State::Ready ? std::nullopt : std::optional(Retry::Soon);
  if (state == State::Pending && outcome.message.empty()) outcome.message = kNotYetServed;
  if (state == State::Ready && outcome.message == kNotYetServed) outcome.message.clear();
}

bool isMigrating(const Work& work) { return work.wrote && !work.step.retiredVersions.empty(); }

void awaitCrds(const Context& context, Plan& plan) {
  const auto crds = select(plan, [](const Work& work) {
    return work.id().isCrd() && (work.wrote || work.step.outcome.state == State::Ready);
  });
  std::vector<AwaitedCrd> awaited;
  for (Work* work : crds) {
    awaited.push_back({work->id().name, work->definition()});
    setState(work->step.outcome, State::Pending);
  }
  try {
    const bool anyWritten = std::ranges::any_of(crds, &Work::wrote);
    awaitServed(context, awaited, anyWritten ? kDiscoveryPatience : Duration());
  } catch (const RemoteError& error) {
    for (std::size_t index = 0; index < crds.size(); ++index) {
      Outcome& outcome = crds[index]->step.outcome;
      if (awaited[index].served) continue;
      crds[index]->step.stopAt(error.retry() == Retry::Soon ? Outcome::pending(outcome.action, error.what())
                                                            : Outcome::failed(error));
    }
  }
  for (std::size_t index = 0; index < crds.size(); ++index) {
    Work& work = *crds[index];
    work.served = awaited[index].served;
    if (!work.served && awaited[index].installing) nudge(context, work);
    if (work.served && !isMigrating(work)) setState(work.step.outcome, State::Ready);
    if (!awaited[index].conflict.empty())
      work.step.stopAt(Outcome::failed(awaited[index].conflict, Retry::Later));
  }
}

void annotateAll(const Context& context, const std::vector<Work*>& work, std::size_t width) {
  const auto differs = [](const Work* one) {
    return one->step.live &&
           (one->step.outcome.state != State::Ready || one->step.live->state != toString(State::Ready) ||
            !one->step.live->message.empty());
  };
  std::vector<Work*> chosen;
  std::ranges::copy_if(work, std::back_inserter(chosen), differs);
  log::Progress progress("writing status", chosen.size());
  parallelFor(chosen.size(), width, [&](std::size_t index) {
    annotate(context, *chosen[index]);
    progress.advance();
  });
}

void finishRetirement(const Context& context, Work& work, const Plan& plan, const std::string& commit) {
  try {
    // The change may be harmless only because this object was to be rewritten first.
    for (const Work& other : plan.work) {
      const Outcome& its = other.step.outcome;
      if (work.definition().defines(other.id()) && other.step.live && its.state == State::Failed) {
        throw RemoteError(other.id().text() + " must be applied first: " + its.message,
                          its.retry.value_or(Retry::Later));
      }
    }
    retireVersions(context, work, commit);
    if (work.step.outcome.state != State::Held) setState(work.step.outcome, State::Ready);
  } catch (const RemoteError& error) {
    Outcome stopped = Outcome::failed(error);
    stopped.message = "the migration is not finished: " + stopped.message;
    // What refuses an object today, such as an admission policy, may not tomorrow.
    if (stopped.retry == Retry::Never) stopped.retry = Retry::Later;
    work.step.stopAt(std::move(stopped));
  }
  annotate(context, work);
}

}  // namespace

void Executor::execute(const Context& context, Plan& plan, const PlanRequest& request,
                       const std::string& commit, const std::function<void()>& afterDefinitions) {
  tryStorageSwitches(context, plan, request, commit);
  applyStage(context, plan, Stage::Definitions, commit);
  awaitCrds(context, plan);
  afterDefinitions();
  annotateAll(context, select(plan, [](const Work& work) { return work.id().isCrd(); }), kCrdWritesInFlight);
  std::erase_if(redefined_,
                [&](const auto& entry) { return entry.second.time + kSchemaLag < context.clock.now(); });
  for (const Work* work :
       select(plan, [](const Work& one) { return one.id().isCrd() && one.wrote && !one.resumed; })) {
    const CrdInfo& crd = *work->step.target.manifest->crd;
    redefined_[{crd.group, crd.kind}] = {
        context.clock.now(), contains(work->step.outcome.findings, Severity::Breaking, &Finding::severity)};
  }

  waitForPrerequisites(plan, request);
  for (const Stage stage : {Stage::Prerequisites, Stage::Ordinary, Stage::Interceptors})
    applyStage(context, plan, stage, commit);
  annotateAll(context, select(plan, [](const Work& work) { return !work.id().isCrd(); }), kRequestsInFlight);
  for (Work* work : select(plan, [](const Work& one) { return isMigrating(one) && one.served; })) {
    finishRetirement(context, *work, plan, commit);
  }

  pruneOnlyIfAllApplied(plan, request);
  spareObjectsOfHeldCrds(plan, request);
  carryOutRemovals(context, plan.deletions);
}

void Executor::applyStage(const Context& context, Plan& plan, Stage stage, const std::string& commit) {
  auto chosen =
      select(plan, [&](const Work& work) { return work.step.writes && plan::stageOf(work.id()) == stage; });
  if (stage == Stage::Definitions) {
    // The largest take longest, and would otherwise finish alone.
    std::ranges::stable_sort(chosen, std::greater(),
                             [](const Work* work) { return work->step.target.manifest->text.size(); });
  }
  log::Progress progress("applying", chosen.size());
  parallelFor(chosen.size(), stage == Stage::Definitions ? kCrdWritesInFlight : kRequestsInFlight,
              [&](std::size_t index) {
                applyOne(context, *chosen[index], commit);
                progress.advance();
              });
}

void Executor::applyOne(const Context& context, Work& work, const std::string& commit) const {
  plan::Step& step = work.step;
  const auto redefined = redefined_.find({work.id().group, work.id().kind});
  const bool schemaMayLag =
      redefined != redefined_.end() && context.clock.now() < redefined->second.time + kSchemaLag;
  try {
    const Json live = step.liveObject();
    work.wrote = work.resumed = isRetiringAlready(context, step, live);
    if (!work.wrote) applyOver(context, work, live, commit, firstPhase(step, live));
    if (work.id().isCrd()) setState(step.outcome, State::Pending);
  } catch (const RemoteError& error) {
    step.stopAt(Outcome::failed(error));
    if (schemaMayLag) step.outcome.retry = Retry::Soon;
    if (redefined != redefined_.end() && redefined->second.breaking) step.hidesValues = true;
  }
}

}  // namespace crdsync::engine
