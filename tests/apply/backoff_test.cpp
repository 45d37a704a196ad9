#include "support/api_proxy.h"
#include "support/cluster_test.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;

class Retrying : public ClusterTest {
 protected:
  Result applyThroughProxy(const std::string& timeout = "60s") {
    return apply({"--kubeconfig", kubeconfig, "--timeout", timeout});
  }

  ApiProxy proxy{plane};
  std::string kubeconfig = kubeconfigWith(nullptr, {{"server", proxy.url()}});
};

TEST_F(Retrying, BacksOffOneObjectAloneFromOneSecondByHalf) {
  setSource({configMap("flaky"), configMap("steady")});
  proxy.setFaults(R"([{"match": "^PATCH .*/flaky", "fault": 503, "times": 2}])"_json);
  const Result result = applyThroughProxy();
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_EQ(result.action("steady"), "created");
  EXPECT_EQ(result.action("flaky"), "created");
  const auto attempts = proxy.seen("/flaky?fieldManager");
  ASSERT_EQ(attempts.size(), 3);
  EXPECT_GE(attempts[1].seconds - attempts[0].seconds, 1.0);
  EXPECT_GE(attempts[2].seconds - attempts[1].seconds, 1.5);
  EXPECT_LT(proxy.seen("/steady").back().seconds, attempts[1].seconds);
}

TEST_F(Retrying, WaitsAsLongAsA429AsksWithEveryRequestAndBoundsThoseInFlight) {
  std::vector<Json> many;
  many.reserve(60);
  for (int index = 0; index < 60; ++index) many.push_back(configMap("n" + std::to_string(index)));
  setSource(many);
  proxy.setFaults(R"([{"match": "^PATCH", "fault": 429, "times": 1}])"_json);
  EXPECT_THAT(applyThroughProxy(), exitsWith(0));

  const auto applies = proxy.seen("PATCH");
  const double refusedAt = applies.front().seconds;
  EXPECT_LT(
      std::ranges::count_if(applies, [&](const auto& request) { return request.seconds < refusedAt + 2; }),
      30);
  // The renewal of the Lease waits for no other request.
  EXPECT_THAT(proxy.seen(), testing::Each(testing::Field(&ApiProxy::Seen::inFlight, testing::Le(8 + 1))));
}

TEST_F(Retrying, DoesNotTakeAFailedReadForAMissingObject) {
  const Json theirs = create(configMap("a", {{"key", "theirs"}}));
  setSource({configMap("a")});
  proxy.setFaults(R"([{"match": "^GET .*/configmaps/a", "fault": 404}])"_json);
  EXPECT_THAT(applyThroughProxy("1500ms"), exitsWith(2));
  EXPECT_THAT(proxy.seen("PATCH"), testing::IsEmpty());
}

TEST_F(Retrying, GetsACrdEstablishedThatARestartOfTheServerLeftHalfway) {
  install({widgetCrd()});
  const std::string key = "apiextensions.k8s.io/customresourcedefinitions/" + crdName;
  Json halfway = plane.storedObjects(key).at(0);
  halfway["status"]["conditions"][1].update({{"status", "False"}, {"reason", "Installing"}});
  kubectl({"delete", "crd", crdName});
  plane.store(key, halfway);
  ASSERT_THAT(crdsync({"wait", crdName, "--timeout", "1s"}), exitsWith(2));
  EXPECT_THAT(apply({"--timeout", "20s"}), exitsWith(0));
}

TEST_F(Retrying, GivesUpOnAStalledServerAtTheTimeout) {
  setSource({configMap("a")});
  proxy.setFaults(R"([{"match": "^PATCH", "fault": "stall"}])"_json);
  const Result result = timeOutSaying("not applied yet",
                                      [&](const std::string& timeout) { return applyThroughProxy(timeout); });
  EXPECT_THAT(result, exitsWith(2));
  EXPECT_THAT(result.message("a"), HasSubstr("timed out after"));
}

TEST_F(Retrying, NamesTheRequestThatATimeoutWaitedFor) {
  setSource({configMap("a")});
  proxy.setFaults(R"([{"match": "^PATCH", "fault": "stall"}])"_json);
  EXPECT_THAT(applyThroughProxy("12s").err,
              HasSubstr("PATCH " + pathOf(configMap("a")) + " had no reply after"));
}

TEST_F(Retrying, SaysThatTheServerCannotBeReached) {
  setSource({configMap("a")});
  const std::string nowhere = "https://127.0.0.1:" + std::to_string(freePort());
  const Result result = timeOutSaying("no reply", [&](const std::string& timeout) {
    return apply({"--kubeconfig", kubeconfigWith(nullptr, {{"server", nowhere}}), "--timeout", timeout});
  });
  EXPECT_THAT(result, exitsWith(2));
  EXPECT_THAT(result.err, testing::ContainsRegex("timed out after [0-9]+m?s: no reply from " + nowhere));
}

TEST_F(Retrying, TreatsASilentServerAsATransientFailure) {
  proxy.setFaults(R"([{"fault": "stall"}])"_json);
  const kube::Config config = kube::loadConfig({.kubeconfig = kubeconfig});
  kube::Connection client(kube::makeHttpTransport(config.endpoint, Duration(300)), config.user);
  try {
    client.send({.path = "/api"}, {});
    ADD_FAILURE() << "no error";
  } catch (const RemoteError& error) {
    EXPECT_EQ(error.retry(), Retry::Soon);
    EXPECT_THAT(error.what(), HasSubstr("timed out"));
  }
}

}  // namespace
}  // namespace crdsync::test
