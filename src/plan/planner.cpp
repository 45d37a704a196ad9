#include "plan/planner.h"

#include <fmt/format.h>

#include "core/keys.h"
#include "core/text.h"
#include "plan/ownership.h"
#include "plan/prediction.h"
#include "schema/crd_change.h"

namespace crdsync::plan {
namespace {

/// The server tracks no owner for an object's identity.
Json trackedPart(Json object) {
  object.erase("apiVersion");
  object.erase("kind");
  eraseAt(object, "metadata", "name");
  eraseAt(object, "metadata", "namespace");
  return object;
}

Kind kindOf(const ObjectId& id) { return isBuiltInGroup(id.group) ? Kind::BuiltIn : Kind::Custom; }

/// Whether some set applied this very manifest, and nobody has changed what it sets.
bool isAsApplied(const Step& step, const Json& live, const Policy& policy) {
  const Manifest& manifest = *step.target.manifest;
  if (!step.live->labelsApplied || step.live->digest != digestOf(manifest, step.live->digest)) return false;
  const Desired desired = desiredOver(live, manifest.outline(), step.id(), policy.wiring);
  const Ownership ownership = Ownership::of(at(live, "metadata", "managedFields"));
  return desired.removals.is_null() &&
         stillOwnsAll(ownership.owners(), trackedPart(desired.object), live, kindOf(step.id()));
}

Step stepOver(const Target& target, const Json& live, const Policy& policy) {
  Step step{.target = target, .live = LiveState::of(at(live, "metadata"))};
  step.mayAnnotate = !step.live->paused && !step.live->terminating &&
                     (step.live->appliedBy(policy.set) || wouldUpdate(target, *step.live, policy));
  return step;
}

bool isIfAbsent(const Target& target, const Policy& policy) {
  return target.manifest->ifAbsent || policy.options.ifAbsent;
}

/// For an object that we may not write to.
Outcome outcomeOfLeaving(const Step& step, bool differs, const Policy& policy) {
  const LiveState& live = *step.live;
  if (live.paused) return Outcome::skipped(fmt::format("paused by its {} annotation", keys::kPaused));
  if (isIfAbsent(step.target, policy))
    return differs ? Outcome::skipped("exists, and is applied only if absent") : Outcome{};
  if (!differs) return {.message = "owned by the set " + live.labelledSet.text()};
  return Outcome::held(fmt::format("the set {} owns it, with other content. {}", live.labelledSet.text(),
                                   policy.options.adopt
                                       ? "It took it from us; only one of the two may have --adopt"
                                       : "To take it: --adopt"));
}

void planUpdate(Step& step, const Json& live, bool differs, const Policy& policy) {
  const Manifest& manifest = *step.target.manifest;
  const bool ours = step.live->appliedBy(policy.set);
  const Json desired = desiredOver(live, manifest.outline(), step.id(), policy.wiring).object;
  step.writes = true;
  step.outcome.action = differs ? Action::Configured : Action::Unchanged;
  step.drifted = ours && step.live->digest == digestOf(manifest, step.live->digest);
  if (step.drifted) step.rivals = rivalManagers(at(live, "metadata", "managedFields"), desired);
  if (auto takeover = takeOver(live, desired, !ours)) step.takesOverFrom = std::move(takeover->from);
  if (step.live->ownedByAnother(policy.set)) {
    step.outcome.message = "adopted from the set " + step.live->labelledSet.text();
  } else if (!ours) {
    step.outcome.message =
        step.takesOverFrom.empty() ? "taken over" : "taken over from " + join(step.takesOverFrom, ", ");
  }
  if (kindOf(step.id()) == Kind::Custom) {
    const Ownership ownership = Ownership::of(at(live, "metadata", "managedFields"));
    step.hidesValues = namesMissingFields(at(ownership.ours, "f:spec"), at(live, "spec")) ||
                       namesMissingFields(at(ownership.others, "f:spec"), at(live, "spec"));
  }
  if (!step.liveCrd) return;
  for (const std::string& version : step.liveCrd->versions) {
    if (!contains(manifest.crd->versions, version)) step.retiredVersions.push_back(version);
  }
}

}  // namespace

void Step::stopAt(Outcome stopped) {
  stopped.findings = std::move(outcome.findings);
  outcome = std::move(stopped);
  writes = false;
}

bool wouldUpdate(const Target& target, const LiveState& live, const Policy& policy) {
  return !live.paused && !isIfAbsent(target, policy) &&
         ((policy.options.adopt && target.mayAdopt) || !live.ownedByAnother(policy.set));
}

Json contentOf(Json object, const ObjectId& id) {
  dropBookkeeping(object);
  return id.isCrd() ? schema::normalizeCrd(std::move(object)) : object;
}

Json contentAfterApply(const Target& target, const Json& live, const Policy& policy) {
  Desired desired = desiredOver(live, target.manifest->body(), target.id, policy.wiring);
  if (live.is_null()) return std::move(desired.object);
  const LiveState state = LiveState::of(at(live, "metadata"));
  const auto takeover = takeOver(live, desired.object, !state.appliedBy(policy.set));
  Ownership ownership =
      Ownership::of(takeover ? takeover->managedFields : at(live, "metadata", "managedFields"));
  // Both sets apply as one manager. What only the owner's manifest has is no disagreement.
  if (state.ownedByAnother(policy.set) && !wouldUpdate(target, state, policy))
    uniteFields(ownership.others, ownership.ours);

  Json before = live;
  Json versions;
  if (target.id.isCrd() && at(desired.object, "spec").is_object()) {
    // They are replaced as a whole, and are most of the object.
    versions = std::move(desired.object["spec"]["versions"]);
    eraseAt(before, "spec", "versions");
  }
  eraseAt(before, "metadata", "managedFields");
  Json after = predictApply(std::move(before), desired.object, ownership.owners(), kindOf(target.id));
  after["metadata"]["name"] = target.id.name;
  if (!target.id.ns.empty()) after["metadata"]["namespace"] = target.id.ns;
  if (!desired.removals.is_null()) after.merge_patch(desired.removals);
  if (!versions.is_null()) {
    after["spec"]["versions"] = std::move(versions);
    if (!target.manifest->crd->convertsByWebhook &&
        stringAt(after, "spec", "conversion", "strategy") != "Webhook") {
      eraseAt(after, "spec", "conversion", "webhook");
    }
  }
  return contentOf(std::move(after), target.id);
}

std::optional<Step> planFromMetadata(const Target& target, const Json& liveCrd, const Policy& policy) {
  // The flags, and whoever injects its CA bundle, have a say in a CRD that has a webhook.
  if (target.manifest->crd->convertsByWebhook) return std::nullopt;
  Step step = stepOver(target, liveCrd, policy);
  if (step.live->terminating || !step.live->appliedBy(policy.set) || !isAsApplied(step, liveCrd, policy))
    return std::nullopt;
  return step;
}

Step planObject(const Target& target, const Json& live, const Policy& policy) {
  if (live.is_null())
    return {.target = target, .outcome = {.action = Action::Created}, .writes = true, .mayAnnotate = true};
  Step step = stepOver(target, live, policy);
  if (step.live->terminating) {
    step.outcome =
        Outcome::pending(Action::Created, "it is being deleted, and will be created again once it is gone");
    return step;
  }
  const bool converts = target.manifest->crd && target.manifest->crd->convertsByWebhook;
  const bool asApplied = isAsApplied(step, live, policy);
  if (!asApplied || converts)
    step.changedPaths = changedPaths(contentOf(live, target.id), contentAfterApply(target, live, policy));
  const bool differs = !step.changedPaths.empty();
  if (asApplied && !differs && step.live->appliedBy(policy.set)) return step;

  step.liveText = toJsonText(live);
  if (target.id.isCrd()) step.liveCrd = CrdInfo::of(live);
  if (wouldUpdate(target, *step.live, policy)) {
    planUpdate(step, live, differs, policy);
  } else {
    step.outcome = outcomeOfLeaving(step, differs, policy);
  }
  return step;
}

}  // namespace crdsync::plan
