#include <gmock/gmock.h>

#include "upgrade/phase.h"

namespace crdsync::test {
namespace {

TEST(UpgradePhases, LeadFromTheFactsToTheEnd) {
  using enum upgrade::Phase;
  const std::vector<std::pair<upgrade::Facts, std::vector<upgrade::Phase>>> rows = {
      {{}, {Finalizing, Done}},
      {{.needsTrial = true}, {TryingStorage, Finalizing, Done}},
      {{.needsTrial = true, .lossFound = true}, {TryingStorage, Held}},
      {{.retiresVersion = true}, {Unserving, RenamingManagers, Finalizing, Done}},
      {{.retiresVersion = true, .retiresStoredVersion = true},
       {Switching, Migrating, Unserving, RenamingManagers, Finalizing, Done}}};
  for (const auto& [facts, expected] : rows) {
    std::vector phases = {first(facts)};
    while (phases.back() != Done && phases.back() != Held) phases.push_back(next(phases.back(), facts));
    EXPECT_EQ(phases, expected);
  }
}

}  // namespace
}  // namespace crdsync::test
