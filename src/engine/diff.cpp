#include "core/backoff.h"
#include "core/log.h"
#include "core/parallel.h"
#include "engine/commands.h"
#include "engine/locate.h"
#include "engine/previewer.h"
#include "engine/record_store.h"
#include "plan/holds.h"
#include "plan/preview.h"

namespace crdsync::engine {
namespace {

/// Throws if an object could not be read for a passing reason, so that the diff is tried again.
void requireSettled(const Plan& plan) {
  const auto require = [](const ObjectId& id, const plan::Outcome& outcome) {
    if (outcome.retry == Retry::Soon && outcome.state != State::Pending) {
      throw RemoteError(id.text() + ": " + outcome.message, Retry::Soon, outcome.retryAfter);
    }
  };
  for (const Work& work : plan.work) require(work.id(), work.step.outcome);
  for (const auto& [removal, resource] : plan.deletions) require(removal.id, removal.outcome);
}

}  // namespace

Report diff(const Context& context, const SourceTraits& traits, const Revision& revision) {
  Report report{.kind = Report::Kind::Diff, .revision = revision.commit};
  RecordStore store;
  Locations source;
  Plan plan;
  PlanRequest request{.source = source, .traits = traits, .onlyPreviews = true};
  try {
    retryTransient(context.clock, context.stop, [&] {
      plan = {};
      if (context.policy.options.prune) store.load(context);
      source = locate(context, revision);
      request.record = store.record();
      request.due.clear();
      for (const auto& [id, located] : source.objects) request.due.push_back(&located);
      plan = makePlan(context, request);
      requireSettled(plan);
    });
  } catch (const RemoteError&) {
    if (plan.work.empty()) throw;  // Otherwise the plan says which objects could not be read.
  }

  Previewer previewer(context, source, plan, revision.commit);
  std::vector<ObjectReport> previews(plan.work.size());
  log::Progress progress("checking", plan.work.size());
  parallelFor(plan.work.size(), kCrdWritesInFlight, [&](std::size_t index) {
    previews[index] = previewer.preview(plan.work[index]);
    progress.advance();
  });
  pruneOnlyIfAllApplied(plan, request);

  std::map<ObjectId, ObjectReport> sorted;
  for (std::size_t index = 0; index < previews.size(); ++index)
    sorted[plan.work[index].id()] = std::move(previews[index]);
  for (const auto& [removal, resource] : plan.deletions) {
    if (removal.live || removal.outcome.state != State::Ready) {
      sorted[removal.id] = plan::reportOn(removal.id, removal.version, removal.file, removal.outcome);
    }
  }
  for (auto& [id, object] : sorted) report.objects.push_back(std::move(object));
  report.warnings = plan::unusedAccepts(report.objects, revision, context.policy.options.accept);
  if (!store.problem().empty())
    report.errors.push_back("what --prune would delete is unknown: " + store.problem());
  return report;
}

}  // namespace crdsync::engine
