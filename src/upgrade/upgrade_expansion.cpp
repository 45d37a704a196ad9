// The part of Upgrade that widens the CRD: it brings in new versions and webhooks, and takes bad ones back.
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "schema/edit/versions.h"
#include "upgrade/safekeeping.h"
#include "upgrade/upgrade.h"

namespace crdsync::upgrade {
namespace {

constexpr const char* kNoWiderCrd =
    "no CRD can admit both the old and the new shape, so make this change in several commits: ";

bool showsLossInConversion(const std::vector<Finding>& findings) {
  return std::ranges::any_of(findings, [](const Finding& finding) {
    return finding.holds() && hasRule(finding, Rule::LostInConversion);
  });
}

}  // namespace

bool Upgrade::mendWebhook() {
  const Form live = baseline();
  const Form form = mended(live, destinationOf(live.crd, proposed()));
  const bool mayGoUntried = std::ranges::any_of(intent_.assessment.findings, [](const Finding& finding) {
    return finding.accepted && hasRule(finding, Rule::ConversionUntried);
  });
  // A replacement that can't be tried would be taken back, and the next attempt would have to wait.
  if (form.notes.triesAReplacement() && !mayGoUntried) {
    if (const std::string why = safety::whyWebhookIsSilent(context_, schema::Crd::parse(form.crd));
        !why.empty()) {
      if (intent_.facts.held) {
        intent_.assessment.hold->message += ". The manifest's webhook can't be called either: " + why;
      } else {
        hold(holdAsUntried(why));
      }
      // The manifest's annotations may be what makes an injector bring the new CA bundle.
      applyInterim(live);
      return false;
    }
  }
  intent_.facts.triesAReplacement = form.notes.triesAReplacement();  // Even if no reply comes.
  applyInterim(form);
  return true;
}

/// A client may write through a version as soon as it is served, and lose what its webhook loses.
void Upgrade::saveBeforeServing(const Form& before, const Form& form) {
  const bool servesMore = form.notes.untried != before.notes.untried || before.notes.triesAReplacement() ||
                          schema::webhookAddressOf(form.crd) != schema::webhookAddressOf(before.crd);
  const bool isAccepted = letsGo(intent_.assessment);
  if (!servesMore || (!isAccepted && !intent_.facts.webhookUntried)) return;
  const Json destination = destinationOf(before.crd, proposed());
  editor_.tryOut(context_, switching());
  triedManifest_ = true;
  // Whole objects are kept apart, since restoring them also brings back what was removed on purpose.
  const std::string name =
      intent_.facts.webhookUntried ? backup::nameFor(before.crd, "untried") : backupName();
  saveAtRisk(context_, {context_, surroundings_.keeper, name, before.crd, Safekeeping::Before::CrdWrite},
             before.crd, destination,
             {.accepts = accepts(),
              .notes = before.notes,
              .source = &surroundings_.source,
              .excuses = &surroundings_.excuses});
}

bool Upgrade::mayExpandTo(const Form& before, const Form& form) {
  // Where no schema can describe both shapes of a list, it has one owner meanwhile.
  const Json wider = withSchemasOf(form.crd, before.crd);
  const safety::Assessment widening = safety::assess(context_, before.crd, wider, {.accepts = accepts()});
  if (widening.hold) {
    hold(Outcome::held(kNoWiderCrd + widening.hold->message));
    return false;
  }
  if (letsGo(widening)) {
    acceptsUsed_.merge(safety::acceptedKeys(widening.findings));
    saveAtRisk(context_,
               {context_, surroundings_.keeper, backupName(), before.crd, Safekeeping::Before::Rewrite},
               before.crd, wider, {.accepts = accepts()});
  }
  return true;
}

bool Upgrade::mayServeThroughTheLiveWebhook(const Form& before, const Form& form) {
  const Json address = schema::webhookAddressOf(form.crd);
  const bool wasJudged = address == schema::webhookAddressOf(destinationOf(before.crd, proposed()));
  if (address.is_null() || wasJudged || form.notes.untried == before.notes.untried) return true;
  const safety::Assessment serving = safety::assess(
      context_, before.crd, form.crd, {.accepts = accepts(), .notes = {.untried = form.notes.untried}});
  acceptsUsed_.merge(safety::acceptedKeys(serving.findings));
  if (!serving.hold || (!showsLossInConversion(serving.findings) && serving.hold->retry != Retry::Soon))
    return true;
  holdForTheLiveWebhook(*serving.hold, before);
  return false;
}

void Upgrade::expand() {
  const Form before = baseline();
  const Form form = expanded(before, destinationOf(before.crd, proposed()), intent_.assessment);
  if (!mayExpandTo(before, form) || !mayServeThroughTheLiveWebhook(before, form)) return;
  const Facts& facts = intent_.facts;
  const bool waits = facts.webhookUntried;
  const bool isNewWebhook = schema::webhookAddressOf(before.crd) != schema::webhookAddressOf(form.crd);
  // With a new webhook the wider CRD closes the versions that go, which a refused rewrite would make
  // pointless. Only a wider schema may yet lift such a refusal.
  const std::string readable = schema::Crd::outline(before.crd).readableVersion();
  if (isNewWebhook && facts.retiresVersion && !waits && !facts.hasExcuses && !facts.triesAReplacement &&
      !readable.empty() &&
      schema::schemaNamed(before.crd, readable) == schema::schemaNamed(form.crd, readable))
    rehearse();
  if (facts.held) return;
  try {
    saveBeforeServing(before, form);
    applyInterim(form, waits ? Role::Waiting : Role::Interim);
  } catch (const kube::ApiError& error) {
    const bool manifestIsFine = triedManifest_ && error.code() == 422;
    if (!manifestIsFine) throw;
    return hold(Outcome::held(kNoWiderCrd + std::string(error.what())));
  }
  usable_ = schema::Crd::outline(form.crd);
  if (waits) return;
  hasRevealed_ |= !form.notes.revealedVersions.empty();

  const std::optional<ObjectId> sample = intent_.assessment.sample;
  const bool wasTried =
      !contains(intent_.assessment.findings, nameOf(Rule::ConversionUntried), &Finding::rule);
  intent_.assessment.whyUntried =
      sample && isNewWebhook && wasTried ? whyServerCannotConvert(context_, form.crd, *sample) : "";
  intent_.facts.webhookUntried = !intent_.assessment.whyUntried.empty();
  if (!intent_.facts.webhookUntried) {
    judgeAgain(true);
    if (isNewWebhook || before.notes.triesAReplacement()) takeBackALossyWebhook(before);
    return;
  }
  wentBack_ = true;
  const Form waiting = expanded(before, destinationOf(before.crd, proposed()), intent_.assessment);
  if (const Json address = schema::webhookAddressOf(waiting.crd);
      !address.is_null() && address != schema::webhookAddressOf(form.crd)) {
    applyInterim(before);  // The objects can be listed only with the webhook that the API server can call.
    if (!mayServeThroughTheLiveWebhook(before, waiting)) return;
  }
  applyInterim(waiting, Role::Waiting);
}

void Upgrade::takeBackALossyWebhook(const Form& before) {
  if (!intent_.facts.held || !showsLossInConversion(intent_.assessment.findings)) return;
  Form form = withdrawn(baseline());
  form.crd["spec"]["conversion"] = at(withoutReplacement(before).crd, "spec", "conversion");
  applyInterim(std::move(form));
}

/// The CRD is about to be as broken as it was, so the change is held even if it only waits for the
/// replacement.
void Upgrade::giveUpReplacement() {
  if (!intent_.facts.held) hold(holdAsUntried(intent_.assessment.whyUntried));
  Outcome& held = *intent_.assessment.hold;
  if (const Form live = baseline(); hasItsReplacement(live))
    held.message += ". The CRD has its previous webhook again";
  // Even a read-only CRD lets a deletion through, so a webhook that is known to lose values stays away.
  if (showsLossInConversion(held.findings)) held.retry = Retry::Never;
  wentBack_ = true;
}

void Upgrade::holdForTheLiveWebhook(Outcome why, const Form& live) {
  if (schema::webhookAddressOf(live.crd) != schema::webhookAddressOf(proposed())) {
    why.message += intent_.facts.webhookUntried
                       ? ". That is the live webhook, which stays while the manifest's can't be tried: " +
                             intent_.assessment.whyUntried
                       : ". That is the live webhook. To lose nothing, change only the webhook first";
  }
  hold(std::move(why));
}

Outcome Upgrade::holdAsUntried(const std::string& why) const {
  Outcome held =
      Outcome::held(fmt::format("its conversion webhook could not be tried: {}. Repair the webhook, or let "
                                "it through with --accept {}:{}",
                                why, step_.id().name, nameOf(Rule::ConversionUntried)));
  held.blockedByWebhook = true;
  return held;
}

}  // namespace crdsync::upgrade
