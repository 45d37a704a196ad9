#include "upgrade/upgrade.h"

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "core/encoding.h"
#include "schema/edit/switching.h"
#include "schema/edit/versions.h"
#include "upgrade/migration.h"
#include "upgrade/narrowing.h"
#include "upgrade/safekeeping.h"

namespace crdsync::upgrade {

// Each write of a CRD ends all watches of its objects, so what had to be taken back is not soon tried again.
constexpr std::chrono::minutes kPauseAfterGoingBack(5);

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
      rewriteObjects(context_, writer_, editor_.live(context_), Rewrite::EveryObject, namesOneOf({}));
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
      renameManagers(isRetired);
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

/// Until a moment ago, a client could write through an old version and so name it in managedFields again.
void Upgrade::renameManagers(const IsStale& isRetired) {
  Json live = editor_.live(context_);
  const schema::Crd crd = schema::Crd::outline(live);
  if (crd.readableVersion().empty()) return;
  // A webhook that has just left the CRD still knows the names of the old version.
  if (!crd.convertsByWebhook) live["spec"]["conversion"] = at(step_.liveObject(), "spec", "conversion");
  rewriteObjects(context_, writer_, live, Rewrite::OnlyStaleManagedFields, isRetired);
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
