#include <map>
#include <vector>

#include "commands/commands.h"
#include "commands/releases.h"
#include "commands/shown_change.h"
#include "core/backoff.h"
#include "core/log.h"
#include "core/parallel.h"
#include "core/text.h"
#include "safety/accepts.h"
#include "safety/detours.h"
#include "safety/dry_run.h"
#include "ssa/local_merge.h"
#include "sync/departed_crds.h"
#include "sync/dependencies.h"
#include "sync/planner.h"
#include "upgrade/intent.h"

namespace crdsync::commands {
namespace {

/// Throws if an object could not be read for a passing reason, so that the diff is tried again.
void requireSettled(const sync::Plan& plan) {
  const auto require = [](const ObjectId& id, const Outcome& outcome) {
    if (outcome.retry == Retry::Soon && outcome.state != State::Pending) {
      throw RemoteError(id.text() + ": " + outcome.message, Retry::Soon, outcome.retryAfter);
    }
  };
  for (const Step& step : plan.steps) require(step.id(), step.outcome);
  for (const prune::Removal& removal : plan.removals) require(removal.id, removal.outcome);
}

safety::DryRunner::Answer askPatiently(const Context& context, safety::DryRunner& server, const Step& step,
                                       const Json& live, const Json& after) {
  safety::DryRunner::Answer answer;
  try {
    retryTransient(context.clock, context.stop, [&] { answer = server.ask(context, step, live, after); });
  } catch (const RemoteError& error) {
    answer.refusal = Outcome::failed(error);
  }
  return answer;
}

/// What would become of a step.
struct Forecast {
  Outcome outcome;
  ObjectReport report;
};

Forecast forecast(const Context& context, safety::DryRunner& server, const Step& step,
                  const sync::Plan& plan) {
  Outcome outcome = step.outcome;
  const bool isNew = !step.live && (step.writes || outcome.state == State::Held);
  Json before;
  Json after;
  safety::DryRunner::Answer answer;
  if (isNew || !step.changedPaths.empty()) {
    const Json live = step.liveObject();
    after = contentAfterApply(step.target, live, context.policy);
    if (step.writes && outcome.state == State::Ready)
      answer = askPatiently(context, server, step, live, after);
    if (!isNew) before = contentOf(live, step.id());
    if (answer.dropsBlockers) after = answer.stored;
    if (!isNew && !answer.stored.is_null() &&
        safety::regainableFields(step.target, live, context.policy).empty())
      ssa::ignoreWhatServerUndoes(before, after, answer.stored);
    if (step.writes && outcome.state == State::Ready && before == after) outcome.action = Action::Unchanged;
    if (answer.refusal) outcome.replaceWith(*answer.refusal);
  }
  if (outcome.action == Action::Failed) outcome.state = State::Failed;

  const Manifest& manifest = *step.target.manifest;
  ObjectReport report = reportOn(step.id(), manifest.version, manifest.file, outcome);
  if (step.writes && !answer.refusal) {
    if (plan.upgrades.contains(step.id()))
      report.steps = upgrade::describePhases(context.policy, step, plan.upgrades.at(step.id()));
    if (!step.takesOverFrom.empty())
      report.steps.insert(report.steps.begin(), "take over the fields of " + join(step.takesOverFrom, ", "));
  }
  if (report.action != Action::Unchanged && report.action != Action::Skipped) {
    report.unchecked = std::move(answer.unchecked);
    showChange(report, std::move(before), std::move(after));
  }
  return {std::move(outcome), std::move(report)};
}

}  // namespace

Report diff(const Context& context, const source::SourceTraits& traits, const Revision& revision) {
  sync::RecordStore store;
  Targets source;
  sync::Plan plan;
  sync::PlanRequest request{.source = source, .commit = revision.commit, .onlyPreviews = true};
  try {
    retryTransient(context.clock, context.stop, [&] {
      plan = {};
      store.load(context);
      request.record = store.record();
      source = mapToResources(context, revision);
      request.due = source.all();
      request.leaving.clear();
      if (const Record* record = store.record()) {
        request.departedCrds = sync::departedCrds(*record, source, traits.description);
        if (context.policy.options.prune) sync::requestPruning(request, *record, traits);
      }
      plan = sync::makePlan(context, request);
      requireSettled(plan);
    });
  } catch (const RemoteError&) {
    if (plan.steps.empty()) throw;  // Otherwise the plan says which objects could not be read.
  }

  safety::DryRunner server(source, plan.steps, revision.commit);
  std::vector<Forecast> forecasts(plan.steps.size());
  log::Progress progress("checking", plan.steps.size());
  parallelFor(plan.steps.size(), kCrdWritesInFlight, [&](std::size_t index) {
    forecasts[index] = forecast(context, server, plan.steps[index], plan);
    progress.advance();
  });
  prune::Removals removals = plan.removals;
  const sync::StandingOf standingOf = sync::standings(plan.steps, forecasts, request);
  prune::applyCommitGuards(removals, sync::commitFacts(source, standingOf));
  sync::windUpDeparted(context, nullptr, source, removals);

  std::map<ObjectId, ObjectReport> sorted;
  for (std::size_t index = 0; index < forecasts.size(); ++index)
    sorted[plan.steps[index].id()] = std::move(forecasts[index].report);
  for (const prune::Removal& removal : removals) {
    if (removal.live || removal.outcome.state != State::Ready)
      sorted[removal.id] = reportOn(removal.id, removal.version, removal.file, removal.outcome);
  }
  ReleaseReports releases = diffReleases(context, revision);
  for (auto& [id, object] : releases.objects) sorted[id] = std::move(object);
  Report report{.kind = Report::Kind::Diff, .revision = revision.commit};
  for (auto& [id, object] : sorted) report.objects.push_back(std::move(object));
  report.warnings = safety::unusedAccepts(report.objects, revision, context.policy.options.accept);
  std::ranges::move(safety::cautions(report.objects), std::back_inserter(report.warnings));
  std::ranges::move(unexaminedReleases(revision), std::back_inserter(report.warnings));
  std::ranges::move(releases.warnings, std::back_inserter(report.warnings));
  std::ranges::move(unexpandedChanges(report.objects, revision), std::back_inserter(report.warnings));
  if (context.policy.options.prune && !store.problem().empty())
    report.errors.push_back("what --prune would delete is unknown: " + store.problem());
  // No warning in the report: a role for diffs need not read the record, and no manifest causes a winding up.
  if (!context.policy.options.prune && !store.problem().empty())
    log::info("CRDs that have left the source are not examined, since {}", store.problem());
  return report;
}

}  // namespace crdsync::commands
