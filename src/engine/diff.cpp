#include <fmt/format.h>

#include "core/backoff.h"
#include "core/log.h"
#include "core/parallel.h"
#include "core/text.h"
#include "engine/commands.h"
#include "engine/locate.h"
#include "engine/record_store.h"
#include "engine/writer.h"
#include "plan/holds.h"
#include "plan/planner.h"
#include "plan/preview.h"
#include "schema/crd_change.h"

namespace crdsync::engine {
namespace {

constexpr std::size_t kProblemsShown = 5;

/// Checks and shows the steps of a plan, judging the state after the whole change.
class Previewer {
 public:
  Previewer(const Context& context, const Locations& source, const Plan& plan, std::string commit)
      : context_(context), source_(source), commit_(std::move(commit)) {
    for (const Work& work : plan.work) {
      if (work.step.outcome.action == Action::Created) created_.insert(work.id().name);
      if (work.id().isCrd() && work.step.writes && work.step.outcome.action != Action::Unchanged)
        changingCrds_.insert(work.id());
    }
  }

  ObjectReport preview(Work& work) {
    plan::Step& step = work.step;
    const bool shown = !step.changedPaths.empty() || (!step.live && step.outcome.action == Action::Created) ||
                       (!step.live && step.outcome.state == State::Held);
    const Json live = step.liveObject();
    Json before = live.is_null() || !shown ? Json() : plan::contentOf(live, step.id());
    Json after = shown ? plan::contentAfterApply(step.target, live, context_.policy) : Json();
    std::string unchecked;
    if (step.writes && shown) unchecked = check(work, live, after);
    if (step.outcome.action == Action::Failed) step.outcome.state = State::Failed;

    const Manifest& manifest = *step.target.manifest;
    ObjectReport report = plan::reportOn(step.id(), manifest.version, manifest.file, step.outcome);
    report.steps = plan::extraSteps(step);
    report.unchecked = std::move(unchecked);
    if (report.action != Action::Unchanged && report.action != Action::Skipped) {
      plan::showChange(report, std::move(before), std::move(after));
    }
    return report;
  }

 private:
  /// Fails the step if it would be refused. Returns why the server did not check it, or "".
  std::string check(Work& work, const Json& live, const Json& after) {
    const auto crd = source_.crdOfKind.find({work.id().group, work.id().kind});
    const bool ownKind = crd != source_.crdOfKind.end();
    std::string unchecked =
        ownKind && changingCrds_.contains(crd->second) ? "its CRD changes too" : dryRun(work, live);
    if (unchecked.empty() || !ownKind) return unchecked;
    const std::vector<std::string> problems = schema::problemsUnder(proposedCrd(crd->second), after);
    if (!problems.empty()) {
      work.step.stopAt(plan::Outcome::failed(
          "invalid under the proposed CRD: " + listSome(problems, kProblemsShown), Retry::Never));
    }
    return unchecked + "; validated against the proposed CRD";
  }

  std::string dryRun(Work& work, const Json& live) {
    plan::Step& step = work.step;
    const Json body = bodyToApply(context_, step, live, commit_, firstPhase(step, live));
    try {
      const bool compares = !live.is_null() && !step.id().isCrd() && step.takesOverFrom.empty();
      Json result;
      retryTransient(context_.clock, context_.stop, [&] {
        try {
          result = context_.client.apply(
              work.path(), body, {compares ? kube::View::Full : kube::View::Metadata, true}, context_.stop);
        } catch (const kube::ApiError& error) {
          if (error.retry() == Retry::Soon) throw masked(error, step);
          throw;
        }
      });
      // The server knows of defaults and spellings that we don't.
      const bool removesKeys =
          !plan::desiredOver(live, step.target.manifest->outline(), step.id(), {}).removals.is_null();
      if (compares && !removesKeys &&
          plan::contentOf(std::move(result), step.id()) == plan::contentOf(live, step.id())) {
        step.outcome.action = Action::Unchanged;
      }
    } catch (const kube::ApiError& error) {
      if (error.lacksPermission()) return "no permission for a dry run";
      if (!patchAround(error, context_, work, live, body).is_null())
        return "it takes a patch before the apply";
      if (const std::string needed = newObjectNamedIn(error.what()); !needed.empty())
        return "it needs " + needed + ", which is new too";
      step.stopAt(plan::Outcome::failed(masked(error, step)));
    } catch (const RemoteError& error) {
      step.stopAt(plan::Outcome::failed(error));
    }
    return "";
  }

  /// The NAME of `... "NAME" not found`, if this change creates an object of that name.
  [[nodiscard]] std::string newObjectNamedIn(const std::string& message) const {
    const std::size_t end = message.rfind("\" not found");
    const std::size_t start =
        end == std::string::npos || end == 0 ? std::string::npos : message.rfind('"', end - 1);
    if (start == std::string::npos) return "";
    const std::string name = message.substr(start + 1, end - start - 1);
    return created_.contains(name) ? name : "";
  }

  const Json& proposedCrd(const ObjectId& id) {
    const std::scoped_lock lock(mutex_);
    Json& crd = proposedCrds_[id];
    if (crd.is_null()) crd = source_.objects.at(id).target.manifest->body();
    return crd;
  }

  const Context& context_;
  const Locations& source_;
  std::string commit_;
  std::set<std::string> created_;
  std::set<ObjectId> changingCrds_;
  std::mutex mutex_;
  std::map<ObjectId, Json> proposedCrds_;
};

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
  PlanRequest request{.source = source, .traits = traits};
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
