#include "upgrade/phase.h"

namespace crdsync::upgrade {
namespace {

bool isNeeded(Phase phase, const Facts& facts) {
  switch (phase) {
    case Phase::UndoingTrial:
      return facts.trialLeft;
    case Phase::MendingWebhook:
      return facts.webhookCanBeMended;
    case Phase::Revealing:
      return facts.hidesValues;
    case Phase::Expanding:
      return facts.preparesStorage || facts.hasExcuses || facts.webhookUntried;
    case Phase::Moving:
      return facts.hasExcuses;
    case Phase::Rehearsing:
      return facts.readsChangingDefault || facts.retiresVersion;
    case Phase::StoringDefaults:
      return facts.readsChangingDefault;
    case Phase::Fencing:
      return facts.removesFields;
    case Phase::Switching:
    case Phase::Migrating:
      return facts.retiresStoredVersion;
    case Phase::Unserving:
    case Phase::RenamingManagers:
      return facts.retiresVersion;
    default:
      return true;
  }
}

Phase following(Phase phase) { return static_cast<Phase>(static_cast<int>(phase) + 1); }

/// The first phase that is needed, from `phase` on.
Phase firstFrom(Phase phase, const Facts& facts) {
  const bool mustWithdraw = facts.isFenced || facts.isRevealing || facts.triesAReplacement;
  for (;; phase = following(phase)) {
    if (facts.held && phase >= Phase::Revealing)
      return mustWithdraw || facts.servesOnTrust ? Phase::Withdrawing : Phase::Held;
    // Nothing is served on the trust of a replacement, which is about to go again.
    if (facts.webhookUntried && phase > (facts.triesAReplacement ? Phase::Revealing : Phase::Expanding))
      return mustWithdraw ? Phase::Withdrawing : Phase::AwaitingWebhook;
    if (isNeeded(phase, facts)) return phase;
  }
}

}  // namespace

Phase first(const Facts& facts) { return firstFrom(Phase::UndoingTrial, facts); }

Phase next(Phase phase, const Facts& facts) {
  if (isEnd(phase)) return phase;
  if (phase == Phase::Withdrawing) return facts.held ? Phase::Held : Phase::AwaitingWebhook;
  return firstFrom(following(phase), facts);
}

bool waitsForThePass(Phase phase) {
  return phase == Phase::Moving || phase == Phase::StoringDefaults || phase == Phase::Migrating ||
         phase == Phase::RenamingManagers;
}

}  // namespace crdsync::upgrade
