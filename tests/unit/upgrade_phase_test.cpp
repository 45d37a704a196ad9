#include <gmock/gmock.h>

#include "upgrade/phase.h"

namespace crdsync::test {
namespace {

using enum upgrade::Phase;

TEST(UpgradePhases, LeadFromTheFactsToAnEnd) {
  const std::vector<std::pair<upgrade::Facts, std::vector<upgrade::Phase>>> rows = {
      {{}, {Finalizing, Done}},
      {{.held = true}, {Held}},
      {{.held = true, .isFenced = true}, {Withdrawing, Held}},
      {{.trialLeft = true, .held = true, .servesOnTrust = true}, {UndoingTrial, Withdrawing, Held}},
      {{.webhookCanBeMended = true}, {MendingWebhook, Finalizing, Done}},
      {{.webhookUntried = true, .hasExcuses = true, .retiresVersion = true}, {Expanding, AwaitingWebhook}},
      {{.hidesValues = true, .preparesStorage = true}, {Revealing, Expanding, Finalizing, Done}},
      {{.held = true, .hidesValues = true, .isRevealing = true}, {Withdrawing, Held}},
      {{.webhookUntried = true, .isRevealing = true}, {Expanding, Withdrawing, AwaitingWebhook}},
      {{.held = true, .triesAReplacement = true}, {Withdrawing, Held}},
      {{.webhookUntried = true, .triesAReplacement = true}, {Withdrawing, AwaitingWebhook}},
      {{.hasExcuses = true, .removesFields = true}, {Expanding, Moving, Fencing, Finalizing, Done}},
      {{.readsChangingDefault = true}, {Rehearsing, StoringDefaults, Finalizing, Done}},
      {{.retiresVersion = true}, {Rehearsing, Unserving, RenamingManagers, Finalizing, Done}},
      {{.retiresVersion = true, .retiresStoredVersion = true},
       {Rehearsing, Switching, Migrating, Unserving, RenamingManagers, Finalizing, Done}}};
  for (const auto& [facts, expected] : rows) {
    std::vector phases = {first(facts)};
    while (!isEnd(phases.back())) phases.push_back(next(phases.back(), facts));
    EXPECT_EQ(phases, expected);
  }
}

TEST(UpgradePhases, GoNoFurtherOnceAPhaseFindsHarmOrAnUntriedWebhook) {
  for (const upgrade::Phase phase : {Expanding, Moving, Rehearsing, Switching, Unserving, Finalizing}) {
    EXPECT_EQ(next(phase, {.held = true, .retiresVersion = true}), Held);
    EXPECT_EQ(next(phase, {.held = true, .servesOnTrust = true}), Withdrawing);
    EXPECT_EQ(next(phase, {.webhookUntried = true, .servesOnTrust = true}), AwaitingWebhook);
    EXPECT_EQ(next(phase, {.webhookUntried = true, .isFenced = true}), Withdrawing);
  }
  EXPECT_EQ(next(Withdrawing, {.webhookUntried = true}), AwaitingWebhook);
}

}  // namespace
}  // namespace crdsync::test
