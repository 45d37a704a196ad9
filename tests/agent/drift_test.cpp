#include "support/agent_test.h"
#include "support/api_proxy.h"
#include "support/git_server.h"

namespace crdsync::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class Drift : public AgentTest {
 protected:
  bool repairsAnEditOf(const Json& manifest, Duration within = kRepairTime) {
    patch(manifest, {{"data", {{"key", "edited"}}}});
    return eventually([&] { return stringAt(live(manifest), "data", "key") == "value"; }, within);
  }
};

TEST_F(Drift, IsRepairedWithinSecondsWhateverTheInterval) {
  commit({widgetCrd(), widget("blue", {{"size", 1}}), configMap("a")});
  const Agent agent(following({"--interval", "1h"}));
  settle(agent);
  const Json spec = live(widgetCrd())["spec"];
  patch(widgetCrd(), {{"spec", {{"versions", withoutColor()["spec"]["versions"]}}}}, "kubectl-edit");
  EXPECT_TRUE(eventually([&] { return live(widgetCrd())["spec"] == spec; }, kRepairTime));
  EXPECT_TRUE(agent.logs("restored after a change by kubectl-edit"));

  remove(configMap("a"));
  EXPECT_TRUE(eventually([&] { return !live(configMap("a")).is_null(); }, kRepairTime));
  patch(configMap("a"), {{"metadata", {{"labels", nullptr}}}});
  EXPECT_TRUE(eventually([&] { return live(configMap("a"))["metadata"].contains("labels"); }, kRepairTime));
  const Json doomed = live(widgetCrd());
  remove(widgetCrd());
  EXPECT_TRUE(eventually([&] {
    return stringAt(live(widgetCrd()), "metadata", "uid") != stringAt(doomed, "metadata", "uid") &&
           !live(widget("blue", {})).is_null();
  }));
}

TEST_F(Drift, IsRepairedWhileAPassHangsOnAnotherObject) {
  commit({configMap("a"), configMap("hung")});
  ApiProxy proxy(plane);
  Agent agent(following({"--kubeconfig", kubeconfigWith(nullptr, {{"server", proxy.url()}})}));
  settle(agent);
  proxy.setFaults(R"([{"match": "^PATCH .*/hung", "fault": "stall"}])"_json);
  commit({configMap("a"), configMap("hung", {{"key", "new"}})});
  ASSERT_TRUE(eventually([&] { return proxy.seen("/hung?").size() == 2; }));
  EXPECT_TRUE(repairsAnEditOf(configMap("a")));
  EXPECT_EQ(agent.terminate(), 0);
}

TEST_F(Drift, IsNoFightBetweenTwoSetsThatBothAdopt) {
  commit({configMap("a")});
  const Agent first(following({"--name", "first", "--adopt", "--resync", "200ms"}));
  settle(first);
  const Agent second(following({"--name", "second", "--adopt", "--resync", "200ms"}));
  settle(second);
  takeWrites();
  awaitPasses(first, 3);
  awaitPasses(second, 3);
  EXPECT_THAT(takeWrites(), testing::Not(testing::Contains(HasSubstr("/configmaps/a"))));
  EXPECT_EQ(live(configMap("a"))["metadata"]["labels"]["crdsync.io/set"], "second");
}

TEST_F(Drift, IsLeftAloneWhilePaused) {
  commit({configMap("a")});
  const Agent agent(following());
  settle(agent);
  patch(configMap("a"), {{"metadata", {{"annotations", {{"crdsync.io/paused", "true"}}}}}});
  EXPECT_FALSE(repairsAnEditOf(configMap("a"), 1s));
  patch(configMap("a"), {{"metadata", {{"annotations", {{"crdsync.io/paused", nullptr}}}}}});
  EXPECT_TRUE(
      eventually([&] { return stringAt(live(configMap("a")), "data", "key") == "value"; }, kRepairTime));
}

TEST_F(Drift, BacksOffFromAControllerThatKeepsRevertingAndNamesIt) {
  commit({configMap("contested"), configMap("calm")});
  const Agent agent(following());
  settle(agent);
  int reverts = 0;
  for (const TimePoint end = systemClock().now() + 4s; systemClock().now() < end;
       systemClock().sleepFor(10ms, {})) {
    if (stringAt(live(configMap("contested")), "data", "key") == "theirs") continue;
    patch(configMap("contested"), {{"data", {{"key", "theirs"}}}}, "stubborn-operator");
    ++reverts;
  }
  EXPECT_LE(reverts, 10);
  EXPECT_TRUE(agent.logs("the field manager stubborn-operator keeps changing .data.key"));
  EXPECT_THAT(crdsync({"status"}).out, HasSubstr("stubborn-operator"));
  EXPECT_TRUE(repairsAnEditOf(configMap("calm")));
  EXPECT_TRUE(eventually([&] { return agent.metric(R"(crdsync_objects{state="Ready"})") == 2; }));
}

TEST_F(Drift, IsStillSeenAfterCutWatchesA410AndARestartOfTheServer) {
  commit({configMap("a")});
  ApiProxy proxy(plane);
  proxy.setFaults(
      R"([{"match": "watch=true", "fault": 410, "times": 1}, {"match": "watch=true", "fault": "cut", "times": 1}])"_json);
  const Agent agent(following({"--kubeconfig", kubeconfigWith(nullptr, {{"server", proxy.url()}})}));
  settle(agent);
  EXPECT_TRUE(repairsAnEditOf(configMap("a")));
  EXPECT_TRUE(eventually([&] { return proxy.seen("watch=true").size() >= 3; }));

  plane.restartApiServer();
  ASSERT_TRUE(eventually([&] { return errorOf([&] { live(configMap("a")); }) == "no error"; }));
  EXPECT_TRUE(repairsAnEditOf(configMap("a"), 30s));
  EXPECT_GT(agent.metric("crdsync_api_errors_total"), 0);
}

TEST_F(Drift, IsWatchedInManyNamespacesAtOnce) {
  std::vector<Json> objects;
  for (const char* suffix : {"-a", "-b", "-c", "-d", "-e"}) {
    objects.push_back({{"apiVersion", "v1"}, {"kind", "Namespace"}, {"metadata", {{"name", ns + suffix}}}});
    objects.push_back(configMap(std::string("in") + suffix));
    objects.back()["metadata"]["namespace"] = ns + suffix;
  }
  commit(objects);
  const Agent agent(following());
  settle(agent);
  std::ptrdiff_t watches = 0;
  const auto countWatches = [&] {
    return watches += std::ranges::count(takeRequests(), "watch", &Audited::verb);
  };
  ASSERT_TRUE(eventually([&] { return countWatches() >= 2; }));
  EXPECT_TRUE(repairsAnEditOf(objects.back()));
  EXPECT_EQ(countWatches(), 2);
}

TEST_F(Drift, IsRepairedAtEachResyncWithoutPermissionToWatch) {
  commit({configMap("a")});
  const Agent agent(following(
      {"--resync", "1s", "--kubeconfig",
       kubeconfigAllowing(Json::array({rule("*", "*", {"get", "list", "create", "update", "patch"})}))}));
  EXPECT_TRUE(agent.logs(R"(verbs: ["watch"])"));
  EXPECT_TRUE(repairsAnEditOf(configMap("a")));
}

TEST_F(Drift, IsRepairedWhileGitStallsWhichDelaysNeitherANewPodNorShutdown) {
  commit({widgetCrd(), configMap("a")});
  GitHttpServer server(repo.path());
  const auto pod = [&](const std::string& name, const std::string& ref) {
    return following(
        {"--repo", server.url(), "--git-ca-file", server.caFile(), "--ref", ref, "--pod-name", name});
  };
  Agent running(pod("running", "main"));
  settle(running);
  server.setFault(GitHttpServer::Fault::Stall);
  Agent fresh(pod("fresh", "main"));
  EXPECT_TRUE(repairsAnEditOf(configMap("a")));
  EXPECT_TRUE(fresh.becomesReady());
  EXPECT_EQ(fresh.terminate(), 0);

  server.stop();
  const Agent otherRef(pod("other", "next"));
  EXPECT_TRUE(Agent(pod("later", "main")).becomesReady());
  EXPECT_TRUE(repairsAnEditOf(configMap("a")));
  EXPECT_TRUE(running.isReady());
  EXPECT_FALSE(otherRef.isReady());
  EXPECT_EQ(running.terminate(), 0);
}

}  // namespace
}  // namespace crdsync::test
