#include <fmt/format.h>
#include <algorithm>

#include "core/encoding.h"
#include "core/text.h"
#include "support/agent_test.h"
#include "support/api_proxy.h"
#include "support/environment.h"
#include "support/git_server.h"

namespace crdsync::test {
namespace {

using namespace std::chrono_literals;

class Cost : public AgentTest {
 protected:
  /// What the agent asks for in that time, apart from its Lease.
  std::vector<std::string> requestsDuring(Duration time) {
    takeRequests();
    systemClock().sleepFor(time, {});
    std::vector<std::string> asked;
    for (const Audited& request : takeRequests()) {
      if (request.uri.find("/leases") == std::string::npos) asked.push_back(request.verb + " " + request.uri);
    }
    return asked;
  }
};

TEST_F(Cost, AHoldListsNothingUntilItsObjectOrItsCrdChanges) {
  commit({widgetCrd(), widget("ours", {{"size", 1}})});
  const Agent agent(following());
  settle(agent);
  const Json blue = widget("blue", {{"color", "navy"}});
  const Json red = widget("red", {{"color", "ruby"}});
  create(blue);
  create(red);
  commit({withoutColor(), widget("ours", {{"size", 2}})});
  const auto isNamed = [&](const std::string& name) {
    return annotation(widgetCrd(), "crdsync.io/message").find(ns + "/" + name) != std::string::npos;
  };
  ASSERT_TRUE(eventually([&] { return isNamed("blue"); }));
  // By then a hold that is retried would still be so every few seconds.
  EXPECT_TRUE(eventually([&] { return requestsDuring(6s).empty(); }, 13s));

  remove(blue);
  EXPECT_TRUE(eventually([&] { return !isNamed("blue"); }, kRepairTime));
  patch(red, {{"spec", {{"color", nullptr}}}});
  EXPECT_TRUE(eventually([&] { return live(widget("ours", {}))["spec"]["size"] == 2; }));
}

TEST_F(Cost, AHoldBacksOffFromABusyObjectAndStillLiftsAtItsFix) {
  commit({widgetCrd()});
  const Agent agent(following());
  settle(agent);
  const Json blue = widget("blue", {{"color", "navy"}});
  create(blue);
  commit({withoutColor()});
  const auto isIn = [&](const char* state) { return annotation(widgetCrd(), "crdsync.io/state") == state; };
  ASSERT_TRUE(eventually([&] { return isIn("Held"); }));
  takeRequests();
  constexpr int kWrites = 40;
  for (int size = 1; size <= kWrites; ++size) {
    patch(blue, {{"spec", {{"size", size}}}});
    systemClock().sleepFor(400ms, {});
  }
  const auto listsAll = [](const Audited& request) {
    return request.verb == "list" && request.uri.find("/v1/widgets?") != std::string::npos;
  };
  EXPECT_LE(std::ranges::count_if(takeRequests(), listsAll), 8);

  patch(blue, {{"spec", {{"color", nullptr}}}});
  EXPECT_TRUE(eventually([&] { return !isIn("Held"); }, kRepairTime));
}

TEST_F(Cost, SomeoneElsesAnnotationCausesNoRequestUnlessTheManifestRemovesIt) {
  const Json strict = annotated(configMap("strict"), "note-", "");
  commit({configMap("plain"), strict});
  const Agent agent(following());
  settle(agent);
  const auto passes = [&] { return agent.metric("crdsync_pass_duration_seconds_count"); };
  patch(configMap("plain"), annotated({}, "note", "theirs"));
  patch(strict, annotated({}, "note", "theirs"));
  const double before = passes();
  ASSERT_TRUE(eventually([&] { return annotation(strict, "note").empty() && passes() >= before; }));
  EXPECT_EQ(std::ranges::count_if(allRequests(),
                                  [](const Audited& request) {
                                    return request.verb == "get" && request.uri.ends_with("/plain");
                                  }),
            1);
}

TEST_F(Cost, ObjectsThatWaitForOneNamespaceShareARetry) {
  std::vector<Json> objects;
  for (int number = 0; number < 100; ++number) {
    objects.push_back(configMap("waiting" + std::to_string(number)));
    objects.back()["metadata"]["namespace"] = ns + "-absent";
  }
  commit(objects);
  const Agent agent(following());
  awaitPasses(agent, 2);
  EXPECT_LT(requestsDuring(3s).size(), 50);
}

TEST_F(Cost, ManyGroupsTakeOneRequestOfDiscovery) {
  std::vector<Json> objects;
  for (int number = 0; number < 6; ++number) {
    const std::string other = fmt::format("g{}.{}", number, group);
    objects.push_back(Json::parse(replaceAll(widgetCrd().dump(), group, other)));
    objects.push_back(
        Json::parse(replaceAll(widget("w" + std::to_string(number), {{"size", 1}}).dump(), group, other)));
  }
  install(objects);
  takeRequests();
  ASSERT_THAT(apply(), exitsWith(0));
  EXPECT_EQ(std::ranges::count_if(takeRequests(),
                                  [](const Audited& request) { return request.uri.ends_with("/v1"); }),
            0);
}

TEST_F(Cost, LargeRepliesAreCompressed) {
  install({configMap("large", {{"text", std::string(500'000, 'x')}})});
  const ApiProxy proxy(plane);
  EXPECT_THAT(diff({"--kubeconfig", kubeconfigWith(nullptr, {{"server", proxy.url()}})}), exitsWith(0));
  EXPECT_EQ(proxy.seen("gzip").size(), 1);
}

TEST_F(Cost, ADiffOfTwoCommitsFetchesWhatTheyShareOnce) {
  const Json large = configMap("large", {{"noise", randomHex(100'000)}});
  const std::string base = commit({large, configMap("small", {{"value", "1"}})});
  repo.git({"branch", "base", base});
  commit({large, configMap("small", {{"value", "2"}})});
  const GitHttpServer server(repo.path(), GitHttpServer::Scheme::Http);
  const Result result = crdsync({"diff", "--repo", server.url(), "--base", "base", "-o", "json"});
  EXPECT_EQ(result.action("small"), "configured");
  EXPECT_EQ(result.action("large"), "unchanged");
  const std::vector<std::string> sizes = split(trim(server.packSizes()), '\n');
  ASSERT_THAT(sizes, testing::SizeIs(2));
  EXPECT_GT(std::stoi(sizes[0]), 50'000);
  EXPECT_LT(std::stoi(sizes[1]), 2000);
}

TEST_F(Cost, A429OnOtherRequestsDoesNotCostTheLease) {
  commit({configMap("a")});
  ApiProxy proxy(plane);
  proxy.setFaults(R"([{"match": "configmaps", "fault": "429-long"}])"_json);
  const Agent agent(following({"--kubeconfig", kubeconfigWith(nullptr, {{"server", proxy.url()}})}));
  ASSERT_TRUE(eventually([&] { return !proxy.seen("configmaps").empty(); }));
  const std::size_t renewals = proxy.seen("PUT /apis/coordination").size();
  EXPECT_TRUE(eventually([&] { return proxy.seen("PUT /apis/coordination").size() >= renewals + 2; }));
  EXPECT_TRUE(agent.leads());
}

TEST_F(Cost, PollsBackOffFromARefusedLoginAndHonourRetryAfter) {
  commit({configMap("a")});
  GitHttpServer server(repo.path(), GitHttpServer::Scheme::Http);
  server.setToken("secret");
  const Agent agent(following({"--repo", replaceAll(server.url(), "://", "://alice:wrong@")}));
  const auto pollsDuring = [&](Duration time) {
    const double before = agent.metric("crdsync_git_errors_total");
    systemClock().sleepFor(time, {});
    return agent.metric("crdsync_git_errors_total") - before;
  };
  ASSERT_TRUE(eventually([&] { return agent.metric("crdsync_git_errors_total") >= 3; }));
  EXPECT_LE(pollsDuring(1500ms), 2);
  server.set("fault", "429");
  ASSERT_TRUE(agent.logs("429"));
  EXPECT_LE(pollsDuring(1500ms), 1);
}

}  // namespace
}  // namespace crdsync::test
