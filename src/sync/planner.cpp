#include "sync/planner.h"

#include <string>

#include "prune/candidates.h"
#include "safety/own_writes.h"
#include "set/expiring_jobs.h"
#include "set/live_reader.h"
#include "sync/atomicity.h"
#include "sync/departed_crds.h"
#include "sync/dependencies.h"
#include "sync/object_planner.h"
#include "sync/unedited_drift.h"

namespace crdsync::sync {
namespace {

/// True if it calls off a deletion.
bool guardByCommit(Plan& plan, const PlanRequest& request) {
  if (plan.removals.empty()) return false;
  const bool deleted = contains(plan.removals, prune::Removal::Way::Delete, &prune::Removal::way);
  const StandingOf standingOf = standings(plan.steps, plan.steps, request);
  prune::applyCommitGuards(plan.removals, commitFacts(request.source, standingOf));
  return deleted && !contains(plan.removals, prune::Removal::Way::Delete, &prune::Removal::way);
}

bool isCustomObject(const Step& step) { return !step.target.unmapped && step.target.resource.custom; }

void judgeOwnWrites(Plan& plan, safety::OwnWrites& writes) {
  for (Step& step : plan.steps) {
    const bool annotates = step.live && step.annotate == Annotate::Always &&
                           (step.live->state != toString(State::Ready) || !step.live->message.empty());
    if (!isCustomObject(step) || (!step.writes && !annotates)) continue;
    safety::OwnWrites::Verdict verdict;
    try {
      verdict = writes.judge(step);
    } catch (const RemoteError& error) {
      verdict.stop = Outcome::failed(error);
    }
    step.onlyAsRead |= verdict.dependsOnContent;
    step.stopWhenDue = std::move(verdict.stopWhenDue);
    if (verdict.stop || step.stopWhenDue || !verdict.findings.empty()) step.spareFromAnnotation();
    if (!verdict.stop && !verdict.findings.empty()) {
      step.outcome.findings = std::move(verdict.findings);
      plan.acceptedWrites.emplace(step.id(), std::move(verdict.accepted));
    }
    if (!verdict.stop) continue;
    if (std::exchange(step.writes, false)) step.outcome = std::move(*verdict.stop);
  }
}

void judgeCrdChanges(const Context& context, Plan& plan, const PlanRequest& request) {
  safety::Excuses excuses = excusesOf(context, plan, request);
  for (Step& step : plan.steps) {
    if (!step.writes || !step.liveCrd) continue;
    try {
      const upgrade::Intent& intent = plan.upgrades[step.id()] =
          upgrade::planUpgrade(context, step, request.source, excuses, request.onlyPreviews);
      step.outcome.findings = intent.assessment.findings;
      if (!intent.facts.held) continue;
      // Even then it may have to be brought to a safe form.
      step.writes = first(intent.facts) != upgrade::Phase::Held;
      if (!intent.facts.webhookCanBeMended) step.outcome = *intent.assessment.hold;
    } catch (const RemoteError& error) {
      step.stopAt(Outcome::failed(error));
    }
  }
}

void spareFinishedJobs(Plan& plan, const Record& record) {
  for (Step& step : plan.steps) {
    if (!step.target.manifest->expires || !step.writes || step.live) continue;
    const auto entry = record.objects.find(step.id());
    if (entry != record.objects.end() && mayHaveExpired(*step.target.manifest, entry->second.ranAs))
      step.stopAt({.message = kJobHasRun});
  }
}

/// Kubernetes deletes a token whose ServiceAccount does not exist.
void awaitForeignAccounts(const Context& context, Plan& plan, const Targets& source) {
  for (Step& step : plan.steps) {
    const ObjectId account{"", "ServiceAccount", step.id().ns, step.target.manifest->account};
    if (account.name.empty() || !step.writes || step.live || source.objects.contains(account)) continue;
    // A new Namespace gets that one by itself, a moment after the plan.
    const bool comesWithNamespace =
        account.name == "default" && source.objects.contains({"", "Namespace", "", account.ns});
    try {
      if (!context.reader.get(kube::Resource::core("serviceaccounts").path(account), context.stop,
                              kube::View::Metadata))
        step.stopAt(Outcome::pending(comesWithNamespace ? Action::Created : Action::Failed,
                                     "waiting for its " + account.text()));
    } catch (const kube::ApiError& error) {
      if (!error.lacksPermission()) step.stopAt(Outcome::failed(error));
    }
  }
}

void nameDowngrades(Plan& plan) {
  for (Step& step : plan.steps) {
    if (plan.upgrades.contains(step.id()))
      std::ranges::move(step.target.manifest->release.findingsOver(step.live->release),
                        std::back_inserter(step.outcome.findings));
  }
}

void linkDependencies(Plan& plan, const PlanRequest& request, safety::OwnWrites& writes) {
  const StandingOf standingOf = standings(plan.steps, plan.steps, request);
  for (Step& step : plan.steps) {
    if (!step.writes) continue;
    step.dependsOn = request.source.prerequisitesOf(step.id());
    // Its write was judged under the proposed CRD. If that does not come, even an annotation may lose a
    // value.
    if (isCustomObject(step) && !writes.hasOneVersion(step)) step.spareFromAnnotation();
    if (auto obstacle = obstacleTo(step, standingOf)) step.stopAt(std::move(*obstacle));
    // It could refuse or alter rewrites that were rehearsed without it.
    if (request.besideMigration && stageOf(step.id()) == Stage::Interceptors && !step.drifted)
      step.stopAt(Outcome::pending(step.outcome.action,
                                   "waiting for a migration to end, since this object intercepts requests"));
  }
}

}  // namespace

std::vector<Step> observe(const Context& context, const std::vector<const Target*>& targets,
                          std::size_t setSize) {
  std::vector<Step> steps;
  std::vector<Lookup> lookups;
  std::vector<std::size_t> stepOfLookup;
  steps.reserve(targets.size());
  for (const Target* target : targets) {
    steps.push_back({.target = *target, .outcome = target->unmapped ? *target->unmapped : Outcome()});
    if (target->unmapped) continue;
    lookups.push_back({target->id, target->resource.api});
    stepOfLookup.push_back(steps.size() - 1);
  }

  const auto found = [&](std::size_t index, const kube::Resource& resource, const Json& live,
                         kube::View view) {
    Step& step = steps[stepOfLookup[index]];
    if (view == kube::View::Metadata) {
      auto proven = planFromMetadata(step.target, live, context.policy);
      if (proven) step = std::move(*proven);
      return proven.has_value();
    }
    if (live.is_null() || live.contains("kind")) {
      step = planObject(step.target, live, context.policy);
    } else {
      Json typed = live;  // Built-in lists leave the type out of their items.
      typed["apiVersion"] = resource.api.text();
      typed["kind"] = step.id().kind;
      step = planObject(step.target, typed, context.policy);
    }
    return true;
  };
  const auto failed = [&](std::size_t index, const RemoteError& error) {
    steps[stepOfLookup[index]].outcome = Outcome::failed(error);
  };
  readLive(context, lookups, kube::View::Full, setSize, {found, failed});
  examineUneditedDrift(context, steps);
  return steps;
}

std::map<ObjectId, Record::Entry> leavingObjects(const Record& record, const Targets& source,
                                                 const source::SourceTraits& traits) {
  std::map<ObjectId, Record::Entry> leaving;
  if (traits.isPartOfSet) return leaving;
  for (const auto& [id, entry] : record.objects) {
    if (source.objects.contains(id) || traits.isExcluded(entry.file) || (source.crdsOnly && !id.isCrd()))
      continue;
    // An object whose kind is not served has no settled namespace, but has not left.
    const auto unsettled = source.objects.find({id.group, id.kind, "", id.name});
    if (unsettled == source.objects.end() || !unsettled->second.unmapped) leaving.emplace(id, entry);
  }
  return leaving;
}

void requestPruning(PlanRequest& request, const Record& record, const source::SourceTraits& traits) {
  request.leaving = leavingObjects(record, request.source, traits);
  request.bound = {.setSize = record.settledSize,
                   .replacedWhole = record.settledSource != traits.description &&
                                    request.leaving.size() >= record.settledSize,
                   .isOutsidePath = traits.isOutsidePath,
                   .hidden = request.source.hidden};
}

safety::Excuses excusesOf(const Context& context, const Plan& plan, const PlanRequest& request) {
  std::map<ObjectId, std::string> deletions;
  for (const prune::Removal& removal : plan.removals) {
    if (removal.way == prune::Removal::Way::Delete && removal.resource.custom)
      deletions.emplace(removal.id, removal.path());
  }
  return {context, request.source, plan.steps, std::move(deletions), request.onlyPreviews};
}

std::set<ObjectId> migrationsToKeep(const Plan& plan, const PlanRequest& request) {
  std::set<ObjectId> crds;
  // An accept is spent only once all the writes that it lets through are done.
  if (request.source.atomic || !plan.acceptedWrites.empty()) return crds;
  for (const Step& step : plan.steps) {
    const auto upgrade = plan.upgrades.find(step.id());
    const bool storesDefaults = upgrade != plan.upgrades.end() && upgrade->second.facts.readsChangingDefault;
    if (step.writes && (storesDefaults || !step.retiredVersions().empty())) crds.insert(step.id());
  }
  return crds;
}

Plan makePlan(const Context& context, const PlanRequest& request) {
  Plan plan{.steps = observe(context, request.due, request.source.objects.size()),
            .removals = prune::planRemovals(context, request.leaving, request.bound)};
  if (request.onlyQuickSteps)
    std::erase_if(plan.steps, [](const Step& step) { return !step.retiredVersions().empty(); });
  if (request.record != nullptr) spareFinishedJobs(plan, *request.record);
  awaitForeignAccounts(context, plan, request.source);
  safety::OwnWrites ownWrites(context, request.source, plan.steps, request.onlyPreviews);
  judgeOwnWrites(plan, ownWrites);
  request.handover->offer(migrationsToKeep(plan, request));
  guardByCommit(plan, request);  // A deletion that will not happen must excuse nothing.
  judgeCrdChanges(context, plan, request);
  if (guardByCommit(plan, request)) judgeCrdChanges(context, plan, request);
  nameDowngrades(plan);
  linkDependencies(plan, request, ownWrites);
  if (request.source.atomic) holdTogether(plan);
  guardByCommit(plan, request);
  findUnfinishedChanges(context, request, plan.removals);
  for (const std::string& name : request.migrate)
    plan.migrations.push_back(upgrade::planMigration(context, name));
  return plan;
}

}  // namespace crdsync::sync
