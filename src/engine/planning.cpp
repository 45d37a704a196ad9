#include "engine/planning.h"

#include "engine/foresight.h"
#include "engine/observe.h"
#include "engine/removal_planning.h"
#include "engine/storage_trial.h"
#include "plan/trial.h"

namespace crdsync::engine {
namespace {

using plan::Outcome;

/// This pass's outcome of an object, or else the last one.
class CurrentOutcomes {
 public:
  CurrentOutcomes(const Plan& plan, const PlanRequest& request) : request_(request) {
    for (const Work& work : plan.work) work_.emplace(work.id(), &work);
  }

  const Outcome* of(const ObjectId& id) const {
    const auto found = work_.find(id);
    return found == work_.end() ? request_.earlier(id) : &found->second->step.outcome;
  }

  /// A CRD is served, and so takes objects, while its migration is still running.
  [[nodiscard]] bool isServed(const ObjectId& id) const {
    return work_.contains(id) ? work_.at(id)->served : request_.wasServed(id);
  }

 private:
  const PlanRequest& request_;
  std::map<ObjectId, const Work*> work_;
};

Outcome waitingFor(const ObjectId& prerequisite, const Outcome& its) {
  const std::string subject =
      prerequisite.isCrd() ? "its CRD " + prerequisite.name : "its " + prerequisite.text();
  if (its.state == State::Held) {
    Outcome held = Outcome::held(subject + " is held");
    held.retry = its.retry;
    return held;
  }
  if (its.retry == Retry::Soon) return Outcome::pending(Action::Failed, "waiting for " + subject);
  return Outcome::failed(subject + " failed", Retry::Later);
}

}  // namespace

std::map<ObjectId, plan::Record::Entry> leavingObjects(const plan::Record& record, const Locations& source,
                                                       const SourceTraits& traits) {
  std::map<ObjectId, plan::Record::Entry> leaving;
  for (const auto& [id, entry] : record.objects) {
    if (source.objects.contains(id) || traits.isExcluded(entry.file)) continue;
    // An object whose kind is not served has no settled namespace, but has not left.
    const auto unsettled = source.objects.find({id.group, id.kind, "", id.name});
    if (unsettled == source.objects.end() || unsettled->second.resource) leaving.emplace(id, entry);
  }
  return leaving;
}

void waitForPrerequisites(Plan& plan, const PlanRequest& request) {
  const CurrentOutcomes outcomes(plan, request);
  for (Work& work : plan.work) {
    if (!work.step.writes || work.wrote) continue;
    for (const ObjectId& prerequisite : request.source.prerequisitesOf(work.id())) {
      const Outcome* its = outcomes.of(prerequisite);
      if (its == nullptr || its->state == State::Ready || outcomes.isServed(prerequisite)) continue;
      // A Namespace that is held exists; and if one was refused for good, it may exist all the same.
      if (!prerequisite.isCrd() && its->retry != Retry::Soon) continue;
      work.step.stopAt(waitingFor(prerequisite, *its));
      // Even an annotation would send it through the webhook.
      if (contains(its->findings, plan::kLostInConversion, &Finding::rule)) work.step.hidesValues = true;
      break;
    }
  }
}

void spareObjectsOfHeldCrds(Plan& plan, const PlanRequest& request) {
  const CurrentOutcomes outcomes(plan, request);
  for (auto& [removal, resource] : plan.deletions) {
    const auto crd = request.source.crdOfKind.find({removal.id.group, removal.id.kind});
    const Outcome* its = crd == request.source.crdOfKind.end() ? nullptr : outcomes.of(crd->second);
    if (removal.way == plan::Removal::Way::Delete && its != nullptr && its->state == State::Held)
      plan::keep(removal, waitingFor(crd->second, *its));
  }
}

void pruneOnlyIfAllApplied(Plan& plan, const PlanRequest& request) {
  if (plan.deletions.empty()) return;
  const CurrentOutcomes outcomes(plan, request);
  for (const auto& [id, located] : request.source.objects) {
    const Outcome* outcome = outcomes.of(id);
    if (outcome == nullptr || outcome->state == State::Ready || outcome->state == State::Held) continue;
    for (auto& [removal, resource] : plan.deletions) {
      if (removal.way != plan::Removal::Way::Delete && removal.way != plan::Removal::Way::Release) continue;
      plan::keep(removal, Outcome::skipped("nothing is pruned until " + id.text() + " is applied"));
    }
    return;
  }
}

Plan makePlan(const Context& context, const PlanRequest& request) {
  Plan plan{.work = observe(context, request.due, request.source.objects.size())};
  if (context.policy.options.prune && request.record != nullptr) {
    const auto leaving = leavingObjects(*request.record, request.source, request.traits);
    plan.deletions = planRemovals(context, leaving,
                                  PruneBound{request.record->settledSize,
                                             request.record->settledSource != request.traits.description &&
                                                 leaving.size() >= request.record->settledSize,
                                             request.traits.isOutsidePath, *request.source.hidden});
    pruneOnlyIfAllApplied(plan, request);
  }
  Foresight foresight(context, plan, request);
  for (Work& work : plan.work) {
    plan::Step& step = work.step;
    if (!step.writes || !step.liveCrd || step.changedPaths.empty()) continue;
    const Json live = step.liveObject();
    holdIfHarmful(context, step, live, foresight.fatesUnder(live));
    holdIfTrialWouldFail(context, work, plan);
  }
  waitForPrerequisites(plan, request);
  spareObjectsOfHeldCrds(plan, request);
  return plan;
}

}  // namespace crdsync::engine
