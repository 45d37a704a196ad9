#include <csignal>

#include "support/agent_test.h"
#include "support/api_proxy.h"

namespace crdsync::test {
namespace {

using namespace std::chrono_literals;

class Leadership : public AgentTest {
 protected:
  void tag(const std::string& name, const std::vector<Json>& objects) {
    repo.git({"tag", name, commit(objects)});
  }
  [[nodiscard]] Command pod(const std::string& name, const std::string& ref = "main") const {
    return following({"--pod-name", name, "--ref", ref});
  }
  [[nodiscard]] Json withShape() const {
    Json properties = defaultProperties();
    properties["shape"] = {{"type", "string"}};
    return widgetCrd(properties);
  }
  static bool comesToLead(const Agent& agent, Duration within = 30s) {
    return eventually([&] { return agent.leads(); }, within);
  }
};

TEST_F(Leadership, GoesToANewerPodWithAnotherRefAndNeverBack) {
  tag("v1", {widgetCrd()});
  tag("v2", {withShape()});
  std::optional<Agent> older(pod("older", "v1"));
  settle(*older);
  Agent newer(pod("newer", "v2"));
  EXPECT_TRUE(comesToLead(newer, 8s));
  EXPECT_TRUE(newer.becomesReady());
  EXPECT_TRUE(older->isReady());
  EXPECT_FALSE(older->leads());

  EXPECT_EQ(older->terminate(), 0);
  older.emplace(pod("older", "v1"));
  EXPECT_TRUE(older->becomesReady());
  EXPECT_EQ(newer.terminate(), 0);
  EXPECT_FALSE(comesToLead(*older, 3s));
  EXPECT_EQ(live(widgetCrd())["metadata"]["generation"], 2);

  const Agent rolledBack(pod("rolled-back", "v1"));
  EXPECT_TRUE(eventually([&] { return live(widgetCrd())["metadata"]["generation"] == 3; }));
}

TEST_F(Leadership, PassesBetweenEqualReplicasAtOnceOnSigtermAndWithinTwentySecondsOfAKill) {
  commit({widgetCrd(), configMap("a")});
  Agent first(pod("first"));
  settle(first);
  const Agent second(pod("second"));
  EXPECT_TRUE(second.becomesReady());
  EXPECT_FALSE(second.leads());
  EXPECT_EQ(first.terminate(), 0);
  EXPECT_TRUE(comesToLead(second, kRepairTime));

  const Agent third(pod("third"));
  ASSERT_TRUE(third.logs("standing by"));
  second.signal(SIGKILL);
  const std::string revision = commit({widgetCrd(), configMap("a", {{"key", "new"}})});
  EXPECT_TRUE(comesToLead(third, 20s));
  EXPECT_TRUE(arrives(configMap("a"), revision));
}

TEST_F(Leadership, NeverMakesAStandbyApplyOrServeAStaleCommit) {
  commit({widgetCrd()});
  Agent leader(following({"--pod-name", "leader", "--name", "shop", "--prune"}));
  settle(leader);
  const auto slowPod = [&](const std::string& name) {
    return following({"--pod-name", name, "--name", "shop", "--prune", "--interval", "1h"});
  };
  const Agent standby(slowPod("standby"));
  ASSERT_TRUE(standby.becomesReady());
  ASSERT_TRUE(arrives(configMap("added"), commit({withShape(), configMap("added")})));
  const Json added = live(configMap("added"));
  EXPECT_EQ(leader.terminate(), 0);
  settle(standby);
  EXPECT_EQ(live(widgetCrd())["metadata"]["generation"], 2);
  EXPECT_EQ(live(added), added);

  commit({withShape(), configMap("added"), crdOf("Gadget")});
  const Agent early(slowPod("early"));
  EXPECT_FALSE(eventually([&] { return early.isReady(); }, 5s));
}

TEST_F(Leadership, BeginsInANamespaceThatTheSourceCreates) {
  commit({{{"apiVersion", "v1"}, {"kind", "Namespace"}, {"metadata", {{"name", ns + "-own"}}}}, widgetCrd()});
  EXPECT_TRUE(Agent(following({"-n", ns + "-own"})).becomesReady());
}

TEST_F(Leadership, StopsWritingOnceTheLeaseCannotBeRenewed) {
  commit({configMap("a")});
  ApiProxy proxy(plane);
  const Agent agent(following({"--kubeconfig", kubeconfigWith(nullptr, {{"server", proxy.url()}})}));
  settle(agent);
  proxy.setFaults(R"([{"match": "^PUT .*/leases/", "fault": "stall"}])"_json);
  ASSERT_TRUE(eventually([&] { return !agent.leads(); }, 12s));
  takeWrites();
  const std::string revision = commit({configMap("a", {{"key", "new"}})});
  ASSERT_TRUE(agent.logs(revision));
  const std::size_t attempts = proxy.seen("PUT ").size();
  ASSERT_TRUE(eventually([&] { return proxy.seen("PUT ").size() > attempts; }));
  EXPECT_THAT(takeWrites(), testing::IsEmpty());
  EXPECT_TRUE(agent.isReady());
  proxy.setFaults(Json::array());
  EXPECT_TRUE(arrives(configMap("a"), revision));
}

TEST_F(Leadership, LeavesANewRefThatIsHeldUnreadyButNotALaterCommitOfAServedOne) {
  commit({widgetCrd()});
  Agent first(pod("first"));
  settle(first);
  create(widget("blue", {{"color", "navy"}}));
  tag("v2", {withoutColor()});
  ASSERT_TRUE(first.logs("held"));
  EXPECT_EQ(first.terminate(), 0);
  EXPECT_TRUE(Agent(pod("replacement")).becomesReady());

  const Agent pinned(pod("pinned", "v2"));
  ASSERT_TRUE(pinned.logs("held"));
  EXPECT_FALSE(eventually([&] { return pinned.isReady(); }, 4s));
  EXPECT_TRUE(
      Agent(following({"--pod-name", "accepting", "--ref", "v2", "--accept", crdName + ":.spec.color"}))
          .becomesReady());
}

TEST_F(Leadership, IsNotTakenByAPodWhoseRefDoesNotExist) {
  commit({widgetCrd()});
  const Agent working(pod("working"));
  settle(working);
  const Agent mistyped(pod("mistyped", "mian"));
  EXPECT_FALSE(comesToLead(mistyped, 2500ms));
  EXPECT_TRUE(working.leads());
}

}  // namespace
}  // namespace crdsync::test
