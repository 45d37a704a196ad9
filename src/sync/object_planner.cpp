#include "sync/object_planner.h"

#include <fmt/format.h>

#include "core/keys.h"
#include "core/text.h"
#include "ssa/local_merge.h"
#include "ssa/ownership.h"
#include "ssa/placeholders.h"
#include "ssa/stored_values.h"

namespace crdsync::sync {
namespace {

/// The server tracks no owner for an object's identity.
Json trackedPart(Json object) {
  object.erase("apiVersion");
  object.erase("kind");
  eraseAt(object, "metadata", "name");
  eraseAt(object, "metadata", "namespace");
  return object;
}

/// Whether some set applied this very manifest, and managedFields show no change to what it sets.
bool isAsApplied(const Step& step, const Json& live, const Desired& desired) {
  if (!step.live->labelsApplied || step.live->digest != digestOf(*step.target.manifest, step.live->digest))
    return false;
  const std::string& withNulls = step.target.manifest->withNulls;
  if (!withNulls.empty() && ssa::takeOver(live, desired.object, false, withNulls)) return false;
  const ssa::Ownership ownership = ssa::Ownership::of(at(live, "metadata", "managedFields"));
  return desired.removals.is_null() &&
         ssa::stillOwnsAll(ownership.owners(), trackedPart(desired.object), live, kindOf(step.target));
}

/// Spares most objects the local merge. False proves nothing.
bool equalsPlainly(const Json& live, const Json& desired) {
  return std::ranges::all_of(membersOf(desired), [&](const auto& field) {
    const Json& found = at(live, field.first);
    return field.first == "metadata" ? ssa::holdsAll(found, field.second) : found == field.second;
  });
}

Step stepOver(const Target& target, const Json& live, const Policy& policy) {
  Step step{.target = target, .live = LiveState::of(at(live, "metadata"))};
  const bool mayAnnotate = !step.live->paused && !step.live->terminating &&
                           (step.live->appliedBy(policy.set) || wouldUpdate(target, *step.live, policy));
  step.annotate = mayAnnotate ? Annotate::Always : Annotate::Never;
  return step;
}

/// For a shared CRD of which the cluster has a later release. That will do if it serves our versions.
Outcome outcomeOfYielding(const Step& step) {
  const Manifest& manifest = *step.target.manifest;
  const std::string newer = step.live->release.text(manifest.release);
  std::vector<std::string> missing = manifest.crd->servedVersions();
  std::erase_if(missing, [&](const std::string& version) { return step.liveCrd->serves(version); });
  const std::string left = fmt::format("left at release {}, which is newer than this source's {}", newer,
                                       manifest.release.text(step.live->release));
  return missing.empty() ? Outcome{.message = left}
                         : Outcome::held(left + ", but does not serve " + join(missing, ", "));
}

/// For an object that we may not write to.
Outcome outcomeOfLeaving(const Step& step, bool differs, const Policy& policy) {
  const LiveState& live = *step.live;
  if (live.paused) return Outcome::skipped(fmt::format("paused by its {} annotation", keys::kPaused));
  if (isIfAbsent(step.target, policy))
    return differs ? Outcome::skipped("exists and differs, but is applied only if absent") : Outcome{};
  if (ageAmongSharers(step.target, live, policy) == schema::Release::Age::Older)
    return outcomeOfYielding(step);
  if (!differs) return {.message = "owned by the set " + live.labelledSet.text()};
  const schema::Release& ours = step.target.manifest->release;
  const std::string releases =
      ours.comparedWith(live.release) == schema::Release::Age::Unknown
          ? ""
          : fmt::format(": it has release {}, and this source has {}. With --shared the newer one wins",
                        live.release.text(ours), ours.text(live.release));
  return Outcome::held(
      fmt::format("the set {} owns it, with other content{}. {}", live.labelledSet.text(), releases,
                  policy.options.adopt
                      ? "That set took the object from this one; only one of the two sets may have --adopt"
                      : "To take the object over, pass --adopt"));
}

void planUpdate(Step& step, const Json& live, bool differs, const Policy& policy) {
  const Manifest& manifest = *step.target.manifest;
  const bool ours = step.live->appliedBy(policy.set);
  const Json desired = desiredOver(live, manifest.outline(), step.id(), policy.wiring).object;
  step.writes = true;
  step.onlyAsRead = !manifest.crd && ssa::hasPlaceholder(desired);  // It may be filled at any moment.
  step.outcome.action = differs ? Action::Configured : Action::Unchanged;
  step.drifted = ours && step.live->digest == digestOf(manifest, step.live->digest);
  if (step.drifted) step.rivals = ssa::rivalManagers(at(live, "metadata", "managedFields"), desired);
  if (auto takeover = ssa::takeOver(live, desired, !ours, manifest.withNulls))
    step.takesOverFrom = std::move(takeover->from);
  if (step.live->ownedByAnother(policy.set)) {
    step.outcome.message = "adopted from the set " + step.live->labelledSet.text();
  } else if (!ours) {
    step.outcome.message =
        step.takesOverFrom.empty() ? "taken over" : "taken over from " + join(step.takesOverFrom, ", ");
  }
  if (kindOf(step.target) == ssa::Kind::Custom) {
    const ssa::Ownership ownership = ssa::Ownership::of(at(live, "metadata", "managedFields"));
    if (ssa::namesMissingFields(at(ownership.ours, "f:spec"), at(live, "spec")) ||
        ssa::namesMissingFields(at(ownership.others, "f:spec"), at(live, "spec")))
      step.spareFromAnnotation();
  }
}

}  // namespace

std::optional<Step> planFromMetadata(const Target& target, const Json& liveCrd, const Policy& policy) {
  // The flags, and whoever injects its CA bundle, have a say in a CRD that has a webhook.
  if (target.readWhole || target.manifest->crd->convertsByWebhook) return std::nullopt;
  Step step = stepOver(target, liveCrd, policy);
  if (step.live->terminating || !step.live->appliedBy(policy.set) ||
      !isAsApplied(step, liveCrd, writtenOver(liveCrd, target.manifest->outline(), target.id, policy.wiring)))
    return std::nullopt;
  return step;
}

Step planObject(const Target& target, const Json& live, const Policy& policy) {
  if (live.is_null())
    return {.target = target,
            .outcome = {.action = Action::Created},
            .writes = true,
            .annotate = Annotate::Always};
  Step step = stepOver(target, live, policy);
  if (step.live->terminating) {
    step.outcome =
        Outcome::pending(Action::Created, "it is being deleted, and will be created again once it is gone");
    return step;
  }
  const Desired written = writtenOver(live, target.manifest->outline(), target.id, policy.wiring);
  const bool asApplied = isAsApplied(step, live, written);
  if (!asApplied || target.id.isCrd() || !equalsPlainly(live, written.object)) {
    const Json before = contentOf(live, target.id);
    const Json after = contentAfterApply(target, live, policy);
    if (!asApplied || target.id.isCrd() || !ssa::storesAll(before, after, kindOf(target)))
      step.changedPaths = ssa::changedPaths(before, after);
  }
  const bool differs = !step.changedPaths.empty();
  if (!written.yielded.empty())
    step.outcome.message =
        "these fields keep the values that a controller has set: " + listSome(textsOf(written.yielded), 3);
  if (asApplied && !differs && step.live->appliedBy(policy.set)) return step;

  step.differsUnedited = asApplied && differs;
  step.liveText = toJsonText(live);
  if (target.id.isCrd()) step.liveCrd = schema::Crd::outline(live);
  if (wouldUpdate(target, *step.live, policy)) {
    planUpdate(step, live, differs, policy);
  } else {
    step.outcome = outcomeOfLeaving(step, differs, policy);
  }
  return step;
}

}  // namespace crdsync::sync
