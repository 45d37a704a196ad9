#include <csignal>

#include "support/agent_test.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;

class Turns : public AgentTest {
 protected:
  [[nodiscard]] Json lease() const {
    return {{"apiVersion", "coordination.k8s.io/v1"},
            {"kind", "Lease"},
            {"metadata", {{"name", "crdsync-default"}, {"namespace", ns}}}};
  }
  std::string holder() { return stringAt(live(lease()), "spec", "holderIdentity"); }

  /// Prunes with these objects as the source, from a file of their own.
  Command pruningTo(const std::vector<Json>& objects) {
    const std::filesystem::path file = scratch.path() / (std::to_string(++files_) + ".json");
    writeFile(file, Json{{"kind", "List"}, {"items", objects}}.dump());
    return program({"apply", "-f", file, "--name", "default", "--prune", "--timeout", "3m"});
  }

  /// A run of this goes on until someone installs the CRD.
  [[nodiscard]] Json waitingObject() const { return widget("waiting", {{"size", 1}}); }
  bool exists(const std::string& name) { return !live(configMap(name)).is_null(); }
  static bool says(const Process& run, const std::string& words) {
    return eventually([&] { return run.err().find(words) != std::string::npos; });
  }
  static int exitCodeOf(Process& run) { return run.wait(std::chrono::minutes(4)).exitCode; }

 private:
  int files_ = 0;
};

TEST_F(Turns, AreTakenSoThatTheSetEndsAsTheLaterRunHasIt) {
  Process first(pruningTo({configMap("both", {{"from", "first"}}), configMap("first"), waitingObject()}));
  ASSERT_TRUE(eventually([&] { return exists("first"); }));
  Process second(pruningTo({configMap("both", {{"from", "second"}}), configMap("second")}));
  ASSERT_TRUE(says(second, "waiting for another run"));
  EXPECT_FALSE(exists("second"));
  create(widgetCrd());
  EXPECT_EQ(exitCodeOf(first), 0) << first.err();
  EXPECT_EQ(exitCodeOf(second), 0) << second.err();
  EXPECT_EQ(live(configMap("both"))["data"]["from"], "second");
  EXPECT_TRUE(exists("second"));
  EXPECT_FALSE(exists("first"));
  EXPECT_EQ(holder(), "");
}

TEST_F(Turns, AreNotTakenWithNothingToWrite) {
  install({widgetCrd(), configMap("a")});
  takeRequests();
  ASSERT_THAT(apply({"--name", "default", "--prune"}), exitsWith(0));
  for (const Audited& request : takeRequests()) EXPECT_THAT(request.uri, testing::Not(HasSubstr("leases")));
}

TEST_F(Turns, AreFollowedByANewLookAtTheBranch) {
  const Process first(pruningTo({waitingObject(), configMap("a")}));
  ASSERT_TRUE(eventually([&] { return exists("a"); }));
  commit({configMap("a"), configMap("outdated")});
  Process second(program({"apply", "--repo", repo.path()}));
  ASSERT_TRUE(says(second, "waiting for another run"));
  commit({configMap("a"), configMap("latest")});
  kill(first.id(), SIGTERM);
  EXPECT_EQ(exitCodeOf(second), 0) << second.err();
  EXPECT_TRUE(exists("latest"));
  EXPECT_FALSE(exists("outdated"));
}

TEST_F(Turns, OfAKilledRunEndAtOnceOnItsMachineAndElsewhereByExpiry) {
  {
    const Process killed(pruningTo({waitingObject(), configMap("a")}));
    ASSERT_TRUE(eventually([&] { return exists("a"); }));
  }
  ASSERT_NE(holder(), "");
  setSource({configMap("b")});
  EXPECT_THAT(apply().err, testing::Not(HasSubstr("waiting for another run")));
  EXPECT_TRUE(exists("b"));

  patch(lease(), {{"spec", {{"holderIdentity", "run:elsewhere:1:0"}}}});
  setSource({configMap("c")});
  const Result impatient = timeOutSaying(
      "holds its Lease", [&](const std::string& timeout) { return apply({"--timeout", timeout}); });
  EXPECT_THAT(impatient, exitsWith(2));
  EXPECT_FALSE(exists("c"));
  EXPECT_THAT(apply(), exitsWith(0));
}

TEST_F(Turns, ThatWereLostArePlannedAnew) {
  Process first(pruningTo({configMap("both"), configMap("first"), waitingObject()}));
  ASSERT_TRUE(eventually([&] { return exists("first") && exists("both"); }));
  kill(first.id(), SIGSTOP);
  ASSERT_THAT(runProgram(pruningTo({configMap("both"), configMap("second")})), exitsWith(0));
  EXPECT_FALSE(exists("first"));
  create(widgetCrd());
  kill(first.id(), SIGCONT);
  EXPECT_EQ(exitCodeOf(first), 0) << first.err();
  EXPECT_TRUE(exists("first"));
  EXPECT_FALSE(exists("second"));
}

TEST_F(Turns, MakeAnAgentStandByAndThenGoOn) {
  commit({configMap("a")});
  const Agent agent(following());
  settle(agent);
  Process run(pruningTo({configMap("a", {{"key", "by hand"}}), waitingObject()}));
  ASSERT_TRUE(eventually([&] { return !agent.leads() && live(configMap("a"))["data"]["key"] == "by hand"; }));
  create(widgetCrd());
  EXPECT_EQ(exitCodeOf(run), 0) << run.err();
  EXPECT_TRUE(eventually([&] { return agent.leads() && live(configMap("a"))["data"]["key"] == "value"; }));
}

TEST_F(Turns, WithoutTheRightToThemApplyButDoNotPrune) {
  install({configMap("kept"), configMap("old")});
  const std::string kubeconfig = kubeconfigAllowing(Json::array({rule("", "*", {"*"})}));
  setSource({configMap("kept"), configMap("new")});
  const Result applied = apply({"--kubeconfig", kubeconfig});
  EXPECT_THAT(applied, exitsWith(0));
  EXPECT_THAT(applied.err, HasSubstr(R"(resources: ["leases"])"));
  EXPECT_TRUE(exists("new"));

  const Result pruned = apply({"--kubeconfig", kubeconfig, "--name", "default", "--prune"});
  EXPECT_THAT(pruned, exitsWith(2));
  EXPECT_THAT(pruned.message("old"), HasSubstr(R"(resources: ["leases"])"));
  EXPECT_TRUE(exists("old"));
  EXPECT_THAT(crdsync({"delete", "--name", "default", "--kubeconfig", kubeconfig}), exitsWith(0));
}

TEST_F(Turns, LeaveNoLeaseAfterDelete) {
  install({configMap("a")});
  ASSERT_NE(live(lease()), nullptr);
  EXPECT_THAT(crdsync({"delete", "--name", "default"}), exitsWith(0));
  EXPECT_EQ(live(lease()), nullptr);
}

}  // namespace
}  // namespace crdsync::test
