#include "safety/judgement.h"

#include <algorithm>
#include <string>

#include "core/log.h"
#include "core/rule.h"
#include "safety/accepts.h"
#include "safety/conversion_gaps.h"
#include "safety/impact_check.h"

namespace crdsync::safety {
namespace {

void examine(const Context& context, ImpactCheck& check, const schema::Crd& crd, const std::string& version,
             const Json& object, Excuses& excuses) {
  const ObjectId id = crd.idOf(object);
  if (excuses.isPruned(id)) return;
  const Target* target = excuses.rewriteOf(id, crd);
  // Only the webhook knows what a manifest in another version comes to in this one.
  if (target == nullptr || (crd.convertsByWebhook && target->manifest->version != version)) {
    check.examine(version, object);
    return;
  }
  Json rewritten = contentAfterApply(*target, object, context.policy);
  rewritten["metadata"]["managedFields"] = at(object, "metadata", "managedFields");
  if (object.contains("status")) rewritten["status"] = at(object, "status");
  check.examine(version, object, &rewritten);
}

Judgement judgeObjects(const Context& context, const Json& live, const Json& proposed, Excuses& excuses) {
  const schema::Crd crd = schema::Crd::parse(live);
  ImpactCheck check(crd, schema::Crd::parse(proposed));
  Judgement judgement;
  for (const std::string& version : check.versionsToList()) {
    log::Progress progress("checking the objects of " + stringAt(live, "metadata", "name"));
    const auto onPage = [&](const Json& items) {
      for (const Json& object : items) examine(context, check, crd, version, object, excuses);
      progress.advance(items.size());
    };
    try {
      context.reader.list(kube::Resource::of(crd, version).path(), {}, onPage, context.stop);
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
    if (!hasRule(finding, Rule::VersionUnserved) && !hasRule(finding, Rule::VersionRemoved)) continue;
    finding.message += "; no version is served any more, so every object stays stored but is out of reach";
    finding.impact = Impact::Advisory;
    finding.affected.reset();
  }
}

/// The CRD as its objects meet it: while a last old version is retired, the live webhook still converts.
Json proposedFor(const Step& step, const Json& live, const Policy& policy) {
  Json proposed = contentAfterApply(step.target, live, policy);
  if (!step.retiredVersions().empty() && step.liveCrd->convertsByWebhook &&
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
        hasRule(finding, Rule::FieldRemoved) && (finding.impact == Impact::Harmful || judgement.refusal);
    if (finding.holds() && !loss) finding.impact = Impact::Advisory;
  }
}

}  // namespace

Judgement judgeChange(const Context& context, const Json& live, const Json& proposed, Excuses& excuses) {
  Judgement judgement = judgeObjects(context, live, proposed, excuses);
  if (schema::Crd::outline(proposed).servedVersions().empty()) noteUnreachableObjects(judgement.findings);
  for (const ConversionGap& gap : conversionGaps(live, proposed)) {
    Judgement across = judgeObjects(context, gap.before, gap.after, excuses);
    if (across.refusal) judgement.refusal = across.refusal;
    for (Finding& finding : gap.losses(std::move(across.findings)))
      judgement.findings.push_back(std::move(finding));
  }
  return judgement;
}

Outcome judgeStep(const Context& context, const Step& step, Excuses& excuses) {
  try {
    const Json live = step.liveObject();
    return decideHold(step, judgeChange(context, live, proposedFor(step, live, context.policy), excuses),
                      context.policy.options);
  } catch (const RemoteError& error) {
    return Outcome::failed(error);
  }
}

Outcome decideHold(const Step& step, Judgement judgement, const Options& options) {
  const Manifest& manifest = *step.target.manifest;
  Outcome outcome = step.outcome;
  outcome.findings = std::move(judgement.findings);
  if (step.live->digest == retiringDigestOf(manifest)) keepOnlyNewLosses(outcome.findings, judgement);
  markAccepted(outcome.findings, step.id().name, options.accept, manifest.accepted);
  const std::string why = holdMessage(outcome.findings, step.id().name);
  if (why.empty()) return outcome;

  outcome.replaceWith(Outcome::held(why));
  const auto& refusal = judgement.refusal;
  const bool harmful = std::ranges::any_of(outcome.findings, [](const Finding& finding) {
    return finding.holds() && finding.impact == Impact::Harmful;
  });
  if (!refusal || harmful) return outcome;
  outcome.blockedByWebhook = refusal->conversionFailed();
  if (refusal->retry() == Retry::Soon && !outcome.blockedByWebhook) {
    outcome.retry = Retry::Soon;
    outcome.retryAfter = refusal->retryAfter();
  }
  return outcome;
}

}  // namespace crdsync::safety
