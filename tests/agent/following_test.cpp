#include "core/encoding.h"
#include "core/text.h"
#include "support/agent_test.h"
#include "support/git_server.h"
#include "support/webhook_server.h"

namespace crdsync::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

using Following = AgentTest;

TEST_F(Following, ParsesAndAppliesOnlyWhatACommitChangedAndStopsOnSigterm) {
  const std::string first = commit({widgetCrd(), configMap("a"), configMap("b")});
  Agent agent(following({"--log-level", "debug"}));
  ASSERT_TRUE(arrives(configMap("b"), first));
  settle(agent);
  takeRequests();
  const std::size_t logged = agent.log().size();

  const std::string second = commit({widgetCrd(), configMap("a", {{"key", "new"}}), configMap("b")});
  ASSERT_TRUE(arrives(configMap("a"), second));
  EXPECT_THAT(agent.log().substr(logged),
              testing::AllOf(HasSubstr("parsing a.json"), Not(HasSubstr("parsing b.json"))));
  for (const Audited& request : takeRequests())
    EXPECT_THAT(request.uri, Not(testing::AnyOf(HasSubstr("/configmaps/b"), HasSubstr(crdName))));
  EXPECT_EQ(agent.metric("crdsync_revision_info{revision=\"" + second + "\"}"), 1);
  EXPECT_EQ(agent.metric("crdsync_revision_info{revision=\"" + first + "\"}"), -1);
  EXPECT_EQ(agent.terminate(), 0);
}

TEST_F(Following, IsSilentAndWritesOnlyItsLeaseWhileNothingChanges) {
  commit({widgetCrd(), widget("blue", {{"size", 1}}), configMap("a")});
  const Agent agent(following({"--resync", "1s", "--log-format", "json"}));
  settle(agent);
  const std::string log = agent.log();
  takeWrites();
  awaitPasses(agent, 3);
  EXPECT_THAT(takeWrites(), IsEmpty());
  EXPECT_EQ(agent.log(), log);
  for (const std::string& line : split(trim(log), '\n'))
    EXPECT_EQ(Json::parse(line)["level"], "info") << line;
  EXPECT_EQ(agent.metric(R"(crdsync_objects{state="Ready"})"), 3);
  EXPECT_GT(agent.metric("crdsync_pass_duration_seconds_count"), 1);
  EXPECT_GT(agent.metric("crdsync_last_success_timestamp_seconds"), 1e9);
}

TEST_F(Following, EnforcesTheLastGoodCommitThroughABrokenOneAForcePushAndADeletedBranch) {
  const std::string good = commit({configMap("a")});
  repo.git({"branch", "live"});
  const Agent agent(following({"--ref", "live"}));
  const auto publish = [&](std::string revision) {
    repo.git({"branch", "--force", "live", revision});
    return revision;
  };
  settle(agent);
  publish(repo.commit({{"a.json", configMap("a", {{"key", "new"}}).dump()}, {"bad.yaml", "a: [\n"}}));
  ASSERT_TRUE(agent.logs("bad.yaml:1"));
  remove(configMap("a"));
  EXPECT_TRUE(arrives(configMap("a"), good));
  EXPECT_THAT(stringAt(live(configMap("crdsync-default")), "data", "error"), HasSubstr("bad.yaml:1"));

  EXPECT_TRUE(arrives(configMap("a"), publish(repo.commit({{"bad.yaml", std::nullopt}}))));
  repo.git({"branch", "-D", "live"});
  EXPECT_TRUE(eventually([&] { return agent.metric("crdsync_git_errors_total") > 0; }));
  EXPECT_TRUE(arrives(configMap("a"), publish(good)));
  EXPECT_TRUE(
      eventually([&] { return stringAt(live(configMap("crdsync-default")), "data", "error").empty(); }));
}

TEST_F(Following, AppliesAHeldChangeByItselfOnceTheObjectsAreFixed) {
  commit({widgetCrd()});
  const Agent agent(following());
  ASSERT_TRUE(agent.becomesReady());
  const Json blue = create(widget("blue", {{"color", "navy"}}));
  const std::string dropping = commit({withoutColor(), widget("new", {{"size", 1}})});
  ASSERT_TRUE(eventually([&] { return agent.metric(R"(crdsync_objects{state="Held"})") == 2; }));
  EXPECT_TRUE(agent.isReady());
  EXPECT_EQ(live(blue), blue);

  patch(blue, {{"spec", {{"color", nullptr}}}});
  EXPECT_TRUE(arrives(widgetCrd(), dropping));
  EXPECT_TRUE(arrives(widget("new", {}), dropping));
}

TEST_F(Following, IsReadyWhileOtherObjectsFailAndANewCommitCutsTheirWaitShort) {
  Json foreign = widget("foreign", {{"size", 1}});
  foreign["kind"] = "Gadget";
  commit({widgetCrd(), foreign, configMap("bad", {{"bad key", ""}})});
  const Agent agent(following());
  EXPECT_TRUE(agent.becomesReady());
  // After five tries, the next is at least five seconds away.
  ASSERT_TRUE(eventually([&] { return agent.metric(R"(crdsync_passes_total{result="incomplete"})") >= 5; }));
  create(crdOf("Gadget"));
  ASSERT_THAT(crdsync({"wait", "gadgets." + group}), exitsWith(0));
  commit({widgetCrd(), foreign});
  EXPECT_TRUE(eventually([&] { return !live(foreign).is_null(); }, kRepairTime));
}

TEST_F(Following, PrunesWhatLeavesTheSourceEvenIfItsRecordWasDeleted) {
  commit({configMap("kept"), configMap("old")});
  const Agent agent(following({"--name", "shop", "--prune"}));
  settle(agent);
  remove(configMap("crdsync-shop"));
  commit({configMap("kept")});
  EXPECT_TRUE(agent.logs("/old: deleted"));
  EXPECT_EQ(live(configMap("old")), nullptr);
}

TEST_F(Following, PollsOnAHookThatIsSignedAndOnlyIfItHasASecret) {
  commit({configMap("a")});
  GitHttpServer server(repo.path());
  writeFile(scratch.path() / "hook", "open sesame\n");
  const Agent agent(following({"--repo", server.url(), "--git-ca-file", server.caFile(), "--interval", "1h",
                               "--hook-secret-file", scratch.path() / "hook"}));
  settle(agent);
  const auto post = [&](const std::string& header, const std::string& body = "{}") {
    return agent.request("/hook", {"--header", header, "--data-binary", body}).status;
  };
  std::string revision = commit({configMap("a", {{"key", "2"}})});
  EXPECT_EQ(post("X-Hub-Signature-256: sha256=" + hmacSha256Hex("open sesame", "other")), 401);
  EXPECT_EQ(post("X-Gitlab-Token: open"), 401);
  EXPECT_EQ(post("X-Other: 1"), 401);
  EXPECT_EQ(agent.request("/hook").status, 405);
  EXPECT_EQ(post("Content-Length: 99999999"), 413);
  EXPECT_NE(annotation(configMap("a"), "crdsync.io/revision"), revision);
  EXPECT_EQ(post("X-Hub-Signature-256: sha256=" + hmacSha256Hex("open sesame", "{}")), 202);
  EXPECT_TRUE(arrives(configMap("a"), revision));

  revision = commit({configMap("a", {{"key", "3"}})});
  const std::size_t before = server.requests().size();
  const TimePoint began = systemClock().now();
  for (int count = 0; count < 30; ++count) EXPECT_EQ(post("X-Gitlab-Token: open sesame"), 202);
  EXPECT_TRUE(arrives(configMap("a"), revision));
  EXPECT_LE(server.requests().size() - before, 5 + (systemClock().now() - began) / 1s);

  EXPECT_EQ(Agent(following({"--name", "other"})).request("/hook", {"--data", "{}"}).status, 404);
}

TEST_F(Following, NeedsNoRestartWhenTheGitTokenAndTheClusterTokenRotate) {
  const Json everything = Json::array({rule("*", "*", {"*"})});
  const std::filesystem::path clusterToken = scratch.path() / "cluster-token";
  writeFile(clusterToken, tokenWith(everything));
  GitHttpServer server(repo.path());
  server.setToken("first-token");
  commit({configMap("a")});
  const Agent agent(
      following({"--repo", server.url(), "--git-ca-file", server.caFile(), "--git-token-file",
                 server.tokenFile(), "--kubeconfig", kubeconfigWith({{"tokenFile", clusterToken}})}));
  settle(agent);

  server.setToken("second-token");
  ApiClient old(kube::loadConfig({.kubeconfig = kubeconfigWith({{"token", readFile(clusterToken)}})}));
  const std::string oldAccount = trim(kubectl({"get", "serviceaccounts", "-n", ns, "-o", "name"}));
  writeFile(scratch.path() / "next", tokenWith(everything));
  std::filesystem::rename(scratch.path() / "next", clusterToken);
  kubectl({"delete", oldAccount, "-n", ns});
  ASSERT_TRUE(eventually(
      [&] { return errorOf([&] { old.send({.path = "/api"}, {}); }).find("401") != std::string::npos; }));
  EXPECT_TRUE(arrives(configMap("a"), commit({configMap("a", {{"key", "new"}})})));
  EXPECT_THAT(agent.log(), Not(testing::AnyOf(HasSubstr("first-token"), HasSubstr("second-token"),
                                              HasSubstr("API server does not accept"))));
}

TEST_F(Following, FollowsARotatedCaFileOrSecretWhileGitIsDownAndIsReadyWithoutEither) {
  Json crd = widgetCrd();
  crd["spec"]["conversion"] = {{"strategy", "Webhook"}};
  commit({crd});
  GitHttpServer server(repo.path());
  const std::filesystem::path file = scratch.path() / "ca.crt";
  const Json secret = {
      {"apiVersion", "v1"}, {"kind", "Secret"}, {"metadata", {{"name", "ca"}, {"namespace", ns}}}};
  for (const bool fromFile : {true, false}) {
    server.start();
    Agent agent(
        following({"--repo", server.url(), "--git-ca-file", server.caFile(), "--webhook-url",
                   "https://127.0.0.1:1/convert", fromFile ? "--webhook-ca-file" : "--webhook-ca-secret",
                   fromFile ? file.string() : ns + "/ca"}));
    ASSERT_TRUE(agent.becomesReady());
    settle(agent);
    server.stop();
    for (const char* certificate : {"ca.crt", "client.crt"}) {
      const std::string pem = readFile(plane.file(certificate));
      writeFile(file, pem);
      Json rotated = secret;
      rotated["data"]["ca.crt"] = toBase64(pem);
      if (!fromFile) create(rotated);
      EXPECT_TRUE(eventually(
          [&] {
            return stringAt(live(crd), "spec", "conversion", "webhook", "clientConfig", "caBundle") ==
                   toBase64(pem);
          },
          kRepairTime));
    }
    EXPECT_EQ(agent.terminate(), 0);
  }
}

TEST_F(Following, IsReadyWhileItsMigrationWaitsForTheControllersWebhook) {
  install({widgetCrd()});
  create(widget("blue", {{"color", "navy"}}));
  Json crd = widgetCrd();
  crd["spec"]["versions"] = Json::array({versionOf("v2", true, {{"colour", {{"type", "string"}}}})});
  crd["spec"]["conversion"] = {{"strategy", "Webhook"}};
  const std::string revision = commit({crd});
  WebhookServer webhook(plane);
  webhook.stop();
  const Agent agent(
      following({"--webhook-url", webhook.url("/convert"), "--webhook-ca-file", plane.file("ca.crt")}));
  EXPECT_TRUE(agent.becomesReady());
  ASSERT_TRUE(agent.logs("Objects are still stored as v1"));
  webhook.start();
  EXPECT_TRUE(arrives(crd, revision));
  EXPECT_EQ(live(widget("blue", {}, "v2"))["spec"]["colour"], "navy");
}

TEST_F(Following, TriesALossyWebhookAgainOnlyOnceTheObjectIsFixed) {
  install({widgetCrd()});
  const Json blue = create(widget("blue", {{"color", "navy"}, {"size", 1}}));
  Json crd = widgetCrd();
  crd["spec"]["versions"] = Json::array(
      {versionOf("v2", true, {{"colour", {{"type", "string"}}}, {"weight", {{"type", "integer"}}}})});
  crd["spec"]["conversion"] = {{"strategy", "Webhook"}};
  const std::string revision = commit({crd});
  const WebhookServer webhook(plane);
  const Agent agent(
      following({"--webhook-url", webhook.url("/convert"), "--webhook-ca-file", plane.file("ca.crt")}));
  ASSERT_TRUE(agent.logs("the webhook drops it on the way to v2"));
  EXPECT_TRUE(agent.becomesReady());
  const Json held = live(crd)["metadata"];
  ASSERT_TRUE(eventually([&] { return agent.metric(R"(crdsync_passes_total{result="incomplete"})") >= 3; }));
  EXPECT_EQ(live(crd)["metadata"], held);

  patch(blue, {{"spec", {{"size", nullptr}}}});
  EXPECT_TRUE(arrives(crd, revision));
  EXPECT_EQ(plane.storedObjects(group + "/widgets/").at(0)["spec"], Json({{"colour", "navy"}}));
}

}  // namespace
}  // namespace crdsync::test
