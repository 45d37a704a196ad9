#include "core/encoding.h"
#include "support/agent_test.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;

class Incidents : public AgentTest {
 protected:
  /// Installs the CRD, and commits a change that someone's object holds.
  void commitHeldChange() {
    install({widgetCrd()});
    create(widget("blue", {{"color", "blue"}}));
    commit({withoutColor()});
  }
  static bool counts(const Agent& agent, const std::string& state) {
    return eventually([&] { return agent.metric("crdsync_objects{state=\"" + state + "\"}") == 1; },
                      std::chrono::minutes(1));
  }
  static double incidents(const Agent& agent, const std::string& reason) {
    return agent.metric("crdsync_incidents_total{reason=\"" + reason + "\"}");
  }
  void expectOne(const Agent& agent, const std::string& reason, const std::string& words) {
    ASSERT_TRUE(eventually([&] { return incidents(agent, reason) > 0; })) << agent.log();
    ASSERT_TRUE(counts(agent, "Ready"));
    EXPECT_EQ(incidents(agent, reason), 1);
    EXPECT_THAT(agent.log(), HasSubstr("error: CustomResourceDefinition " + crdName + ": " + words));
    EXPECT_THAT(kubectl({"get", "events", "-n", "default", "--field-selector",
                         "type=Warning,involvedObject.name=" + crdName}),
                HasSubstr(reason));
  }
};

TEST_F(Incidents, IncludeAHeldChangeThatSomeoneElseApplies) {
  commitHeldChange();
  const Agent agent(following());
  ASSERT_TRUE(counts(agent, "Held"));
  create(withoutColor());
  expectOne(agent, "HoldBypassed",
            "the field manager someone applied the change that was held (.spec.color)");
}

TEST_F(Incidents, IncludeOnlyTheHarmfulPartOfOne) {
  commitHeldChange();
  const Agent agent(following());
  ASSERT_TRUE(counts(agent, "Held"));
  create(widgetCrd({{"size", {{"type", "integer"}, {"description", "other"}}}}));
  expectOne(agent, "HoldBypassed", "the field manager someone applied");
}

TEST_F(Incidents, IncludeWhatHappenedWhileNoAgentRan) {
  commitHeldChange();
  ASSERT_THAT(crdsync({"apply", "--repo", repo.path()}), exitsWith(3));
  create(withoutColor());
  {
    Agent agent(following());
    expectOne(agent, "HoldBypassed", "the field manager someone applied");
    agent.terminate();
  }
  kubectl({"delete", "crd", crdName});
  expectOne(Agent(following()), "CrdDeleted", "someone else deleted it");
}

TEST_F(Incidents, IncludeADeletedCrd) {
  commit({widgetCrd()});
  const Agent agent(following());
  settle(agent);
  remove(widgetCrd());
  expectOne(agent, "CrdDeleted", "someone else deleted it, and with it all of its objects");
}

TEST_F(Incidents, DoNotIncludeAHoldThatIsRevertedMendedOrAccepted) {
  commitHeldChange();
  const Agent agent(following());
  const std::vector<std::function<void()>> waysOn = {
      [&] { commit({labelled(widgetCrd(), "a", "b")}); }, [&] { remove(widget("blue", {})); },
      [&] {
        EXPECT_THAT(crdsync({"apply", "--repo", repo.path(), "--accept", crdName + ":.spec.color"}),
                    exitsWith(0));
      }};
  for (const auto& goOn : waysOn) {
    ASSERT_TRUE(arrives(widgetCrd(), commit({labelled(widgetCrd(), "round", randomHex(4))})));
    ASSERT_TRUE(eventually(
        [&] { return errorOf([&] { create(widget("blue", {{"color", "blue"}})); }) == "no error"; }));
    commit({withoutColor()});
    ASSERT_TRUE(counts(agent, "Held"));
    goOn();
    ASSERT_TRUE(counts(agent, "Ready"));
  }
  EXPECT_THAT(agent.log(), testing::Not(HasSubstr("error:")));
}

}  // namespace
}  // namespace crdsync::test
