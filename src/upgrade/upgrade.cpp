#include "upgrade/upgrade.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "core/encoding.h"
#include "schema/edit/switching.h"
#include "schema/edit/versions.h"
#include "upgrade/migration.h"
#include "upgrade/narrowing.h"
#include "upgrade/safekeeping.h"

namespace crdsync::upgrade {

using Role = CrdEditor::Role;

constexpr const char* kNoWiderCrd =
    "no CRD can admit both the old and the new shape, so make this change in several commits: ";
// Each write of a CRD ends all watches of its objects, so what had to be taken back is not soon tried again.
constexpr std::chrono::minutes kPauseAfterGoingBack(5);

namespace {

bool showsLossInConversion(const std::vector<Finding>& findings) {
  return std::ranges::any_of(findings, [](const Finding& finding) {
    return finding.holds() && hasRule(finding, Rule::LostInConversion);
  });
}

}  // namespace

Upgrade::Upgrade(const Context& context, kube::Writer& writer, const Step& step, Intent intent,
                 Surroundings surroundings, StepResult& result)
    : context_(context),
      writer_(writer),
      step_(step),
      intent_(std::move(intent)),
      surroundings_(std::move(surroundings)),
      result_(result),
      editor_(writer, step, surroundings_.commit, result),
      phase_(first(intent_.facts)) {}

void Upgrade::prepare() {
  while (phase_ < Phase::Fencing && !waitsForThePass(phase_)) advance();
  if (phase_ < Phase::Done) {
    if (!triedManifest_) editor_.tryOut(context_, step_.live ? switching() : proposed());
    triedManifest_ = true;
    try {
      probeBackups();
    } catch (const backup::Failure& failure) {
      callOff(failure.hold());
    }
  }
  editor_.release();
}

void Upgrade::callOff(Outcome why) {
  if (phase_ >= Phase::Done) return;
  hold(std::move(why));
  phase_ = next(Phase::MendingWebhook, intent_.facts);
  conclude();
  finish();
}

void Upgrade::probeBackups() {
  if (letsGo(intent_.assessment) &&
      !contains(intent_.assessment.findings, nameOf(Rule::NoBackup), &Finding::rule))
    surroundings_.keeper.probe(context_);
}

void Upgrade::begin() {
  while (!isEnd(phase_) && !waitsForThePass(phase_)) advance();
  editor_.release();
}

void Upgrade::finish() {
  while (!isEnd(phase_)) advance();
  editor_.release();
}

void Upgrade::advance() {
  acceptsUsed_.merge(safety::acceptedKeys(intent_.assessment.findings));
  try {
    runPhase();
  } catch (const backup::Failure& failure) {
    Outcome held = failure.hold();
    // Once the webhook runs, there may be nothing to back up.
    held.blockedByWebhook = intent_.facts.webhookUntried;
    hold(std::move(held));
  }
  phase_ = next(phase_, intent_.facts);
  conclude();
}

void Upgrade::runPhase() {
  // Found out now, so that the CRD is not changed halfway for nothing.
  if (phase_ == Phase::Expanding || phase_ == Phase::Fencing) probeBackups();
  const IsStale isRetired = namesOneOf(step_.retiredVersions());
  switch (phase_) {
    case Phase::UndoingTrial:
      undoTrial();
      break;
    case Phase::MendingWebhook:
      if (mendWebhook()) judgeAgain(true, true);
      break;
    case Phase::Revealing:
      reveal();
      break;
    case Phase::Expanding:
      expand();
      break;
    case Phase::Moving:
      judgeAgain(false);
      break;
    case Phase::Rehearsing:
      rehearse();
      break;
    case Phase::StoringDefaults:
      if (rewriteLetsGo_)
        saveBeforeRewrite(context_, surroundings_.keeper, backupName(), baseline(), accepts());
      rewriteObjects(context_, writer_, schema::Crd::outline(editor_.live(context_)), Rewrite::EveryObject,
                     namesOneOf({}));
      break;
    case Phase::Fencing:
      if (const Form form = fenced(baseline(), fieldsToFence(intent_.assessment)); form.notes.fenced)
        applyInterim(form);
      break;
    case Phase::Switching:
      narrowTo(switching(), Role::Retiring, step_.target.manifest->crd->storageVersion());
      break;
    case Phase::Migrating:
      migrate(isRetired);
      break;
    case Phase::Unserving:
      narrowTo(schema::withRetiredVersions(proposed(), baseline().crd), Role::Retiring,
               step_.target.manifest->crd->readableVersion());
      break;
    case Phase::RenamingManagers:
      // Until a moment ago, a client could write through an old version and so name it in managedFields
      // again.
      if (const schema::Crd crd = schema::Crd::outline(editor_.live(context_));
          !crd.readableVersion().empty())
        rewriteObjects(context_, writer_, crd, Rewrite::OnlyStaleManagedFields, isRetired);
      break;
    case Phase::Finalizing:
      step_.live ? narrowTo(proposed(), Role::Final) : editor_.apply(context_, {}, Role::Final);
      break;
    case Phase::Withdrawing:
      withdraw();
      break;
    case Phase::Done:
    case Phase::AwaitingWebhook:
    case Phase::Held:
      return;
  }
}

safety::StandingAccepts Upgrade::accepts() { return acceptsOf(context_, step_, editor_.live(context_)); }

const std::string& Upgrade::backupName() {
  if (backupName_.empty()) backupName_ = UpgradeNotes::of(editor_.live(context_)).backup;
  // In a backup that two manifests shared, the later entry of an object would hide the earlier one.
  constexpr std::size_t kDigits = 5;
  const std::string ofManifest = sha256Hex(step_.target.manifest->digest).substr(0, kDigits);
  if (backup::isValidName(backupName_) && backupName_.ends_with(ofManifest)) return backupName_;
  backupName_ = backup::nameFor(editor_.live(context_), "change");
  backupName_.replace(backupName_.size() - kDigits, kDigits, ofManifest);
  return backupName_;
}

Form Upgrade::spending(const Form& live, const Json& crd, Role role, const safety::Assessment& assessment) {
  Form form = narrowed(live, crd, assessment.removedFields);
  acceptsUsed_.merge(safety::acceptedKeys(assessment.findings));
  const safety::StandingAccepts standing = accepts();
  const Manifest& manifest = *step_.target.manifest;
  if (!acceptsUsed_.empty()) {
    standing.spend(form.notes, acceptsUsed_,
                   {digestOf(manifest, ""),
                    safety::changeOfObjects(surroundings_.source, manifest.crd->group, manifest.crd->kind)});
  }
  if (role == Role::Final) {
    standing.finish(form.notes);
    form.notes.backup.clear();
  } else {
    standing.carry(form.notes);
    if (letsGo(assessment)) form.notes.backup = backupName();
  }
  return form;
}

Form Upgrade::baseline() {
  Form live = baselineOf(editor_.live(context_), step_.target.manifest->crd->storageVersion());
  return hasRevealed_ ? live : concealing(std::move(live));
}

Json Upgrade::proposed() { return contentAfterApply(step_.target, editor_.live(context_), context_.policy); }

Json Upgrade::switching() {
  return schema::withRetiringVersions(proposed(), concealingVersions(baseline()).crd,
                                      acceptedPaths(intent_.assessment));
}

void Upgrade::judgeAgain(bool withExcuses, bool mayReveal) {
  intent_ = judge(context_, step_, editor_.live(context_),
                  {.source = &surroundings_.source,
                   .excuses = withExcuses ? &surroundings_.excuses : nullptr,
                   .mayReveal = mayReveal});
}

void Upgrade::hold(Outcome why) {
  intent_.assessment.hold = std::move(why);
  intent_.facts.held = true;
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

void Upgrade::applyInterim(Form form, Role role) {
  accepts().carry(form.notes);
  if (letsGo(intent_.assessment)) form.notes.backup = backupName();
  // A manifest that the server refuses must not leave the CRD halfway.
  if (!triedManifest_ && !hasSameShape(editor_.live(context_), form.crd)) {
    editor_.tryOut(context_, switching());
    triedManifest_ = true;
  }
  editor_.applyAndSettle(context_, form, role);
  noteScaffolding(form.notes);
}

void Upgrade::noteScaffolding(const UpgradeNotes& notes) {
  intent_.facts.isFenced = notes.fenced;
  intent_.facts.isRevealing = notes.reveals();
  intent_.facts.servesOnTrust = !notes.untried.empty();
  intent_.facts.triesAReplacement = notes.triesAReplacement();
}

void Upgrade::reveal() {
  applyInterim(revealing(baseline(), intent_.assessment));
  hasRevealed_ = true;
  judgeAgain(true);
  // That the webhook is down may show only in the revealed version.
  if (intent_.facts.webhookCanBeMended && mendWebhook()) judgeAgain(true);
  const Facts& facts = intent_.facts;
  if (!facts.held && !facts.webhookUntried && !facts.triesAReplacement) openRevealedStorage();
}

void Upgrade::openRevealedStorage() {
  const Form live = baseline();
  if (!revealsItsStorage(live)) return;
  // Without a webhook, every write passes through the storage version already.
  if (schema::Crd::outline(live.crd).convertsByWebhook) {
    const safety::Assessment rewrite = assessRewrite(context_, live, accepts());
    const bool mustWrite = intent_.facts.readsChangingDefault || intent_.facts.retiresVersion;
    if (!mustWrite && (rewrite.hold || letsGo(rewrite))) return;
    if (rewrite.hold) return holdForTheLiveWebhook(*rewrite.hold, live);
    acceptsUsed_.merge(safety::acceptedKeys(rewrite.findings));
    if (letsGo(rewrite)) saveBeforeRewrite(context_, surroundings_.keeper, backupName(), live, accepts());
  }
  applyInterim(withWritableStorage(live));
}

void Upgrade::undoTrial() { editor_.applyAndSettle(context_, baseline(), Role::Interim); }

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

void Upgrade::rehearse() {
  const Form live = baseline();
  if (intent_.facts.readsChangingDefault) {
    const safety::Assessment rewrite = assessRewrite(context_, live, accepts());
    if (rewrite.hold) return hold(*rewrite.hold);
    rewriteLetsGo_ = letsGo(rewrite);
    acceptsUsed_.merge(safety::acceptedKeys(rewrite.findings));
  }
  const bool rewritesAll = intent_.facts.readsChangingDefault || intent_.facts.retiresStoredVersion;
  const Rewrite scope = rewritesAll ? Rewrite::EveryObject : Rewrite::OnlyStaleManagedFields;
  if (auto refusal = rehearseRewrite(context_, schema::Crd::outline(live.crd), scope,
                                     namesOneOf(step_.retiredVersions())))
    hold(std::move(*refusal));
}

void Upgrade::narrowTo(const Json& crd, Role role, const std::string& rewriteVia) {
  const Form live = baseline();
  if (!result_.applied() && !intent_.assessment.dependsOnObjects && !letsGo(intent_.assessment)) {
    // The plan's judgement stands, whatever has been written to the objects since.
    const Form form = spending(live, crd, role, intent_.assessment);
    const bool mustSettle = surroundings_.objectsFollow || role != Role::Final;
    return mustSettle ? editor_.applyAndSettle(context_, form, role) : editor_.apply(context_, form, role);
  }
  intent_.assessment = narrow(
      context_, surroundings_.keeper, editor_,
      {live,
       crd,
       role,
       {.rewriteVia = rewriteVia, .accepts = accepts(), .notes = live.notes, .source = &surroundings_.source},
       backupName(),
       [&](const safety::Assessment& assessment) { return spending(live, crd, role, assessment); }});
  noteScaffolding(UpgradeNotes::of(editor_.live(context_)));
  intent_.facts.held = intent_.assessment.hold.has_value();
  intent_.facts.webhookUntried = !intent_.assessment.whyUntried.empty();
  wentBack_ |= intent_.facts.webhookUntried;
}

void Upgrade::migrate(const IsStale& isRetired) {
  try {
    result_.outcome.message = rewriteAndTrim(context_, writer_, editor_.live(context_), isRetired);
  } catch (const RemoteError& error) {
    // The next attempt would reveal again.
    if (!hasRevealed_ || error.retry() == Retry::Soon) throw;
    throw RemoteError(error.what(), error.retry(), kPauseAfterGoingBack);
  }
  editor_.forget();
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

void Upgrade::withdraw() {
  const Facts& facts = intent_.facts;
  if (facts.triesAReplacement) giveUpReplacement();
  wentBack_ |= hasRevealed_;
  hasRevealed_ = hasRevealed_ && !facts.held;
  Form form = withoutReplacement(concealingVersions(baseline()));
  if (facts.held && facts.servesOnTrust) form = withdrawn(std::move(form));
  editor_.applyAndSettle(context_, form, facts.held ? Role::Interim : Role::Waiting);
  noteScaffolding(form.notes);
}

Outcome Upgrade::holdAsUntried(const std::string& why) const {
  Outcome held =
      Outcome::held(fmt::format("its conversion webhook could not be tried: {}. Repair the webhook, or let "
                                "it through with --accept {}:{}",
                                why, step_.id().name, nameOf(Rule::ConversionUntried)));
  held.blockedByWebhook = true;
  return held;
}

/// Gives the result the outcome that goes with the phase.
void Upgrade::conclude() {
  Outcome& outcome = result_.outcome;
  if (phase_ == Phase::Held) {
    std::vector<Finding> planned = std::move(outcome.findings);
    outcome = *intent_.assessment.hold;
    if (outcome.findings.empty()) outcome.findings = std::move(planned);
  } else if (phase_ == Phase::AwaitingWebhook) {
    const Form live = baseline();
    usable_ = schema::Crd::outline(live.crd);
    // The source's writes were judged with the webhook that is to come, so only those that need none may go
    // on.
    for (schema::Version& version : usable_.versions)
      version.served &= version.storage && usable_.storedVersions.size() == 1;
    outcome.replaceWith(Outcome::awaitingWebhook(
        Action::Configured,
        fmt::format("its conversion webhook could not be tried: {}. Objects are still stored as {}, and the "
                    "next pass that reaches the webhook finishes the change",
                    intent_.assessment.whyUntried, usable_.storageVersion())));
  } else if (outcome.state == State::Held && !intent_.facts.held) {
    outcome = {.action = Action::Configured, .findings = intent_.assessment.findings};
  }
  if (wentBack_ && isEnd(phase_)) outcome.retryAfter = kPauseAfterGoingBack;
}

}  // namespace crdsync::upgrade
