#include "agent/succession.h"

#include <gmock/gmock.h>

namespace crdsync::test {
namespace {

using namespace std::chrono_literals;
using agent::LeaseState;
using agent::Succession;

class Successions : public testing::Test {
 protected:
  /// Lets the agent look at the Lease, and returns who holds it then.
  std::string look(Succession& agent, Duration unchangedFor = 0s) {
    Json stored;
    agent.next(lease, unchangedFor).writeTo(stored);
    lease = LeaseState::of(stored);
    return lease.holder;
  }

  LeaseState lease;
  Succession first{"first", {"pod1", "v1"}};
  Succession twin{"twin", {"pod2", "v1"}};
  Succession newer{"newer", {"pod3", "v2"}};
};

TEST_F(Successions, AnEqualReplicaWaitsForTheLeaseToExpire) {
  EXPECT_EQ(look(first), "first");
  EXPECT_EQ(look(twin), "first");
  EXPECT_EQ(look(twin, agent::kLeaseDuration - 1s), "first");
  EXPECT_EQ(look(twin, agent::kLeaseDuration), "twin");
}

TEST_F(Successions, EvenANewSourceWaitsForAOneShotRun) {
  look(first);
  const std::string run = lease.holder = sync::newRunIdentity();
  for (Succession* agent : {&first, &newer}) EXPECT_EQ(look(*agent), run);
  EXPECT_EQ(look(newer, agent::kLeaseDuration), "newer");
}

TEST_F(Successions, OlderPodsTakeTheSetBackOnlyOnceItIsAbandoned) {
  look(first);
  look(twin);
  EXPECT_EQ(look(newer), "newer");
  Succession restarted("restarted", {"pod1", "v1"});
  for (Succession* older : {&first, &twin, &restarted}) EXPECT_EQ(look(*older, 5min), "newer");
  EXPECT_EQ(look(twin, agent::kAbandonedAfter), "twin");
}

TEST_F(Successions, ARolloutThatNeverServedItsSourceIsAbandonedSooner) {
  look(first);
  look(newer);
  lease.holder = lease.holderSource = "";
  EXPECT_EQ(look(first, agent::kFailedRolloutAbandonedAfter - 1s), "");
  EXPECT_EQ(look(first, agent::kFailedRolloutAbandonedAfter), "first");
}

TEST_F(Successions, ARestartWithFilesThatChangedEarlierIsNoNewPod) {
  first.setLatestSource("v1-edited");
  look(first);
  EXPECT_EQ(look(twin), "first");
  look(newer);
  Succession restarted("restarted", {"pod1", "v1-edited"});
  EXPECT_EQ(look(restarted), "newer");
}

TEST_F(Successions, AnOlderPodDoesNotProfitFromADeletedLease) {
  look(first);
  look(newer);
  look(first);
  lease = {};
  EXPECT_EQ(look(first), "");
  EXPECT_EQ(look(newer), "newer");
  EXPECT_EQ(look(first), "newer");
}

TEST_F(Successions, OneHostMayGoBackToAnEarlierSourceOnceItsLaterAgentIsGone) {
  look(first);
  Succession upgraded("upgraded", {"pod1", "v2"});
  look(upgraded);
  Succession whileItRuns("while-it-runs", {"pod1", "v1"});
  EXPECT_EQ(look(whileItRuns), "upgraded");
  EXPECT_EQ(look(whileItRuns), "upgraded");
  lease.holder.clear();
  EXPECT_EQ(look(whileItRuns), "");
  Succession afterwards("afterwards", {"pod1", "v1"});
  EXPECT_EQ(look(afterwards), "afterwards");
}

}  // namespace
}  // namespace crdsync::test
