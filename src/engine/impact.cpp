#include "engine/impact.h"

#include "core/log.h"
#include "plan/conversion_gaps.h"
#include "plan/holds.h"
#include "plan/planner.h"
#include "schema/crd_change.h"

namespace crdsync::engine {
namespace {

void examine(const Context& context, schema::ImpactCheck& check, const CrdInfo& crd,
             const std::string& version, const Json& object, const Fates& fates) {
  const ObjectId id = crd.idOf(object);
  if (fates.isPruned(id)) return;
  const plan::Target* target = fates.rewrite(id);
  // Only the webhook knows what a manifest in another version comes to in this one.
  if (target == nullptr || (crd.convertsByWebhook && target->manifest->version != version)) {
    check.examine(version, object);
    return;
  }
  Json rewritten = plan::contentAfterApply(*target, object, context.policy);
  rewritten["metadata"]["managedFields"] = at(object, "metadata", "managedFields");
  if (object.contains("status")) rewritten["status"] = at(object, "status");
  check.examine(version, object, &rewritten);
}

Judgement judgeObjects(const Context& context, const Json& live, const Json& proposed, const Fates& fates) {
  const CrdInfo crd = CrdInfo::of(live);
  schema::ImpactCheck check(live, proposed);
  Judgement judgement;
  for (const std::string& version : check.versionsToList()) {
    log::Progress progress("checking the objects of " + stringAt(live, "metadata", "name"));
    const auto onPage = [&](const Json& items) {
      for (const Json& object : items) examine(context, check, crd, version, object, fates);
      progress.advance(items.size());
    };
    try {
      context.client.list(kube::Resource::of(crd, version).path(), {}, onPage, context.stop);
    } catch (const kube::ApiError& error) {
      check.couldNotList(version, error.what());
      judgement.refusal = error;
    }
  }
  judgement.findings = check.findings();
  return judgement;
}

void noteUnreachableObjects(std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    if (finding.rule != "version-unserved" && finding.rule != "version-removed") continue;
    finding.message += "; no version is served any more, so every object stays stored but is out of reach";
    finding.impact = Impact::Advisory;
    finding.affected.reset();
  }
}

/// The CRD as its objects meet it: while a last old version is retired, the live webhook still converts.
Json proposedFor(const plan::Step& step, const Json& live, const plan::Policy& policy) {
  Json proposed = plan::contentAfterApply(step.target, live, policy);
  if (!step.retiredVersions.empty() && step.liveCrd->convertsByWebhook &&
      !step.target.manifest->crd->convertsByWebhook && step.target.manifest->crd->versions.size() == 1) {
    proposed["spec"]["conversion"] = at(live, "spec", "conversion");
  }
  return proposed;
}

// A retirement that is under way has passed this check. Objects that it has rewritten may look invalid in the
// old version, which it may have stopped serving; but old clients may have written new values to lose.
void keepOnlyNewLosses(std::vector<Finding>& findings, const Judgement& judgement) {
  for (Finding& finding : findings) {
    const bool loss =
        finding.rule == "field-removed" && (finding.impact == Impact::Harmful || judgement.refusal);
    if (finding.holds() && !loss) finding.impact = Impact::Advisory;
  }
}

}  // namespace

Judgement judgeChange(const Context& context, const Json& live, const Json& proposed, const Fates& fates) {
  Judgement judgement = judgeObjects(context, live, proposed, fates);
  if (CrdInfo::of(proposed).servedVersions.empty()) noteUnreachableObjects(judgement.findings);
  for (const plan::ConversionGap& gap : plan::conversionGaps(live, proposed)) {
    Judgement across = judgeObjects(context, gap.before, gap.after, fates);
    if (across.refusal) judgement.refusal = across.refusal;
    for (Finding& finding : gap.losses(std::move(across.findings)))
      judgement.findings.push_back(std::move(finding));
  }
  return judgement;
}

void holdIfHarmful(const Context& context, plan::Step& step, const Json& live, const Fates& fates) {
  Judgement judgement;
  try {
    judgement = judgeChange(context, live, proposedFor(step, live, context.policy), fates);
  } catch (const RemoteError& error) {
    step.stopAt(plan::Outcome::failed(error));
    return;
  }
  const Manifest& manifest = *step.target.manifest;
  std::vector<Finding>& findings = step.outcome.findings = std::move(judgement.findings);
  if (step.live->digest == plan::retiringDigestOf(manifest)) keepOnlyNewLosses(findings, judgement);
  plan::markAccepted(findings, step.id().name, context.policy.options.accept, manifest.accepted);
  const std::string why = plan::holdMessage(findings, step.id().name);
  if (why.empty()) return;

  step.stopAt(plan::Outcome::held(why));
  const auto& refusal = judgement.refusal;
  const bool harmful = std::ranges::any_of(step.outcome.findings, [](const Finding& finding) {
    return finding.holds() && finding.impact == Impact::Harmful;
  });
  if (!refusal || harmful) return;
  step.awaitsWebhook = refusal->conversionFailed();
  if (refusal->retry() == Retry::Soon && !step.awaitsWebhook) {
    step.outcome.retry = Retry::Soon;
    step.outcome.retryAfter = refusal->retryAfter();
  }
}

}  // namespace crdsync::engine
