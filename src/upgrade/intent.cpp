#include "upgrade/intent.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/text.h"
#include "schema/edit/switching.h"
#include "ssa/local_merge.h"
#include "upgrade/safekeeping.h"
#include "upgrade/schema_watch.h"

namespace crdsync::upgrade {
namespace {

/// The watch that guards a change can't read objects that are stored in a version which its CRD lacks. And
/// that the API server reaches a webhook is to be seen before any object is stored through it.
bool storageNeedsPreparing(const Json& live, const Json& destination) {
  const schema::Crd now = schema::Crd::outline(live);
  const schema::Crd next = schema::Crd::outline(destination);
  if (next.storageVersion() == now.storageVersion()) return false;
  return now.find(next.storageVersion()) == nullptr ||
         (next.convertsByWebhook &&
          (at(live, "spec", "conversion") != at(destination, "spec", "conversion") ||
           !now.serves(next.readableVersion())));
}

/// The objects may have been listed in a version that needs no webhook.
bool replacesABrokenWebhook(const Context& context, const Json& live, const Json& destination,
                            const std::optional<ObjectId>& sample) {
  const schema::Crd now = schema::Crd::outline(live);
  const Json address = schema::webhookAddressOf(destination);
  return sample && now.convertsByWebhook && !address.is_null() && address != schema::webhookAddressOf(live) &&
         !safety::serverConverts(context, now, *sample, now.servedVersions());
}

safety::Assessment assessWatchably(const Context& context, const Json& live, const Json& destination,
                                   safety::Terms terms) {
  const bool needsWatch = !terms.onlyPreviews;
  safety::Assessor assessor(context, live, destination, std::move(terms));
  assessor.examineAll();
  safety::Assessment assessment = assessor.conclude();
  const bool reveals = !assessment.mayHideValues.empty() || !assessment.mustBeServed.empty();
  if (!needsWatch || assessment.hold || !assessment.whyUntried.empty() ||
      (!assessment.dependsOnObjects && !reveals))
    return assessment;
  // Found out now, so that the CRD is not changed halfway for nothing.
  const std::string version = assessment.dependsOnObjects ? *assessor.decidingVersions().begin()
                                                          : schema::Crd::outline(live).readableVersion();
  if (version.empty()) return assessment;
  try {
    probeWatch(context, kube::Resource::of(schema::Crd::outline(live), version));
    return assessment;
  } catch (const kube::ApiError& error) {
    if (error.lacksPermission()) assessor.couldNotRead(version, error);
    return assessor.conclude();
  }
}

/// The retiring versions that are not served while the objects are migrated.
std::vector<std::string> unservedEarly(const Policy& policy, const Step& step, const Intent& intent) {
  if (!intent.facts.retiresStoredVersion) return {};
  const Json live = step.liveObject();
  const Json before = concealing(baselineOf(live, step.target.manifest->crd->storageVersion())).crd;
  const schema::Crd switching = schema::Crd::outline(schema::withRetiringVersions(
      contentAfterApply(step.target, live, policy), before, acceptedPaths(intent.assessment)));
  std::vector<std::string> versions = schema::Crd::outline(before).servedVersions();
  std::erase_if(versions, [&](const std::string& version) {
    return switching.serves(version) || !contains(step.retiredVersions(), version);
  });
  return versions;
}

}  // namespace

Intent planUpgrade(const Context& context, const Step& step, const Targets& source, safety::Excuses& excuses,
                   bool onlyPreviews) {
  const Json live = step.liveObject();
  const bool changesSpec =
      std::ranges::any_of(step.changedPaths, [](const FieldPath& path) { return path.isWithin({"spec"}); });
  if (!changesSpec && step.changedPaths.size() < ssa::kMostChangedPaths &&
      !UpgradeNotes::of(live).isUnderWay())
    return {};
  return judge(context, step, live,
               {.source = &source, .excuses = &excuses, .mayReveal = true, .onlyPreviews = onlyPreviews});
}

Intent judge(const Context& context, const Step& step, const Json& live, safety::Terms terms) {
  const schema::Crd& proposed = *step.target.manifest->crd;
  const UpgradeNotes notes = UpgradeNotes::of(live);
  Form baseline = baselineOf(live, proposed.storageVersion());
  if (terms.mayReveal) baseline = concealing(std::move(baseline));
  const Json destination = destinationOf(baseline.crd, contentAfterApply(step.target, live, context.policy));
  const schema::Crd now = schema::Crd::outline(baseline.crd);
  const std::vector<std::string> retired = now.versionsMissingFrom(proposed);
  const bool migrates = std::ranges::any_of(
      retired, [&](const std::string& version) { return contains(now.storedVersions, version); });
  terms.rewriteVia = !retired.empty() ? proposed.readableVersion() : "";
  terms.accepts = acceptsOf(context, step, live);
  terms.notes = baseline.notes;

  Intent intent{assessWatchably(context, baseline.crd, destination, std::move(terms))};
  const safety::Assessment& found = intent.assessment;
  const bool rewrites = !retired.empty() || found.readsChangingDefault;
  // The rewrites are rehearsed under the live CRD, which must be writable for that.
  const bool preparesStorage = (found.dependsOnObjects && storageNeedsPreparing(baseline.crd, destination)) ||
                               (rewrites && notes.triesAReplacement());
  const bool takesSteps =
      !found.hold && found.whyUntried.empty() && (rewrites || preparesStorage || !found.excused.empty());
  const bool offersAnotherWebhook =
      schema::Crd::outline(destination).convertsByWebhook &&
      at(destination, "spec", "conversion") != at(baseline.crd, "spec", "conversion");
  intent.facts = {
      .trialLeft = !notes.trialFrom.empty(),
      .webhookCanBeMended =
          (found.liveWebhookIsDown && offersAnotherWebhook) ||
          (takesSteps && replacesABrokenWebhook(context, baseline.crd, destination, found.sample)),
      .held = found.hold.has_value(),
      .webhookUntried = !found.whyUntried.empty(),
      .hidesValues = !found.mayHideValues.empty() || !found.mustBeServed.empty(),
      .preparesStorage = preparesStorage,
      .hasExcuses = !found.excused.empty(),
      .readsChangingDefault = found.readsChangingDefault,
      .removesFields = !fieldsToFence(found).empty(),
      .retiresVersion = !retired.empty(),
      .retiresStoredVersion = migrates,
      .isFenced = notes.fenced,
      .isRevealing = notes.reveals(),
      .servesOnTrust = !baseline.notes.untried.empty() && !(found.hold && found.hold->retry == Retry::Soon),
      .triesAReplacement = notes.triesAReplacement()};
  return intent;
}

safety::StandingAccepts acceptsOf(const Context& context, const Step& step, const Json& live) {
  const Manifest& manifest = *step.target.manifest;
  return {context.policy, live, manifest.accepted, digestOf(manifest, "")};
}

std::set<std::string> acceptedPaths(const safety::Assessment& assessment) {
  std::set<std::string> accepted;
  for (const Finding& finding : assessment.findings) {
    if (finding.accepted) accepted.insert(finding.path);
  }
  return accepted;
}

std::vector<FieldPath> fieldsToFence(const safety::Assessment& assessment) {
  const std::set<std::string> accepted = acceptedPaths(assessment);
  std::vector<FieldPath> fields;
  for (const auto& removed : assessment.removedFields) {
    if (!accepted.contains(removed.path.text())) fields.push_back(removed.path);
  }
  return fields;
}

std::vector<std::string> describePhases(const Policy& policy, const Step& step, const Intent& intent) {
  const std::string retired = join(step.retiredVersions(), ", ");
  const std::string storage = step.target.manifest->crd->storageVersion();
  const std::string unserved = join(unservedEarly(policy, step, intent), ", ");
  const std::string early = unserved.empty() ? "" : ", but no longer serve " + unserved;
  const std::map<Phase, std::string> texts = {
      {Phase::UndoingTrial,
       "go back to the storage version that the CRD had before an unfinished test of its conversion webhook"},
      {Phase::MendingWebhook,
       "change only the conversion webhook's settings, and then check the objects; at a new address, the CRD "
       "is read-only until that is done"},
      {Phase::Revealing, "look for stored values that the current CRD hides, and check those too"},
      {Phase::Expanding,
       "first apply a CRD that admits both the old and the new shape, and check the objects against it"},
      {Phase::Moving, fmt::format("rewrite or delete {} as this commit asks, and check all objects again",
                                  countOf(intent.assessment.excused.size(), "object"))},
      {Phase::StoringDefaults,
       "rewrite the objects, so that they store the current default before it changes"},
      {Phase::Switching, fmt::format("apply the CRD with {} still in it{}", retired, early)},
      {Phase::Migrating,
       fmt::format(
           "migrate: rewrite the stored objects and their managedFields in {}, and trim storedVersions",
           storage)},
      {Phase::Unserving, fmt::format("stop serving {}, and then remove it from the CRD", retired)},
      {Phase::Withdrawing, "undo the temporary changes that an earlier pass made to the CRD"},
      {Phase::AwaitingWebhook, "do the rest once the conversion webhook has been tried"}};
  std::vector<std::string> steps;
  if (!intent.facts.held && letsGo(intent.assessment)) steps.emplace_back("back up the objects at risk");
  for (Phase phase = first(intent.facts);; phase = next(phase, intent.facts)) {
    if (texts.contains(phase)) steps.push_back(texts.at(phase));
    if (isEnd(phase)) return steps;
  }
}

}  // namespace crdsync::upgrade
