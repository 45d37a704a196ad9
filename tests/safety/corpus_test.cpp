#include "support/cluster_test.h"
#include "support/git_repo.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;

/// Real operators' CRDs, under current/ and previous/ of the folder CRDSYNC_CORPUS. They are not ours to
/// ship.
class Corpus : public ClusterTest {
 protected:
  void SetUp() override {
    if (corpus.empty()) GTEST_SKIP() << "CRDSYNC_CORPUS is not set";
  }
  void TearDown() override {
    if (!corpus.empty()) kubectl({"delete", "crd", "--selector", "crdsync.io/set-namespace=" + ns});
  }

  std::filesystem::path corpus = environmentVariable("CRDSYNC_CORPUS");
};

TEST_F(Corpus, IsServedFromGitWithItsSchemasAsKubectlReadsThem) {
  GitRepo repo;
  mustRun({.arguments = {"cp", "-r", "--no-preserve=mode", corpus / "current", repo.path()}});
  const std::string commit = repo.commit();
  ASSERT_THAT(crdsync({"apply", "--repo", repo.path(), "--timeout", "5m"}), exitsWith(0));
  const std::string discovered = kubectl({"api-resources", "-o", "name"});
  for (const auto& file : std::filesystem::recursive_directory_iterator(corpus / "current")) {
    if (!file.is_regular_file()) continue;
    const Json read = Json::parse(kubectl({"label", "--local", "none-", "-o", "json", "-f", file.path()}));
    const Json stored = live(read);
    EXPECT_THAT(discovered, HasSubstr(stringAt(read, "metadata", "name") + "\n"));
    for (std::size_t index = 0; index < read["spec"]["versions"].size(); ++index) {
      EXPECT_TRUE(stored["spec"]["versions"][index]["schema"] == read["spec"]["versions"][index]["schema"])
          << file;
    }
    EXPECT_EQ(stringAt(stored, "metadata", "annotations", "crdsync.io/state"), "Ready");
    EXPECT_EQ(stringAt(stored, "metadata", "annotations", "crdsync.io/revision"), commit);
  }
  takeWrites();
  EXPECT_THAT(crdsync({"apply", "--repo", repo.path()}), exitsWith(0));
  EXPECT_THAT(takeWrites(), testing::IsEmpty());

  const Agent agent(program({"run", "--repo", repo.path(), "--interval", "100ms"}));
  ASSERT_TRUE(agent.becomesReady());
  const std::string further = repo.commit({{"widgets.json", widgetCrd().dump()}});
  EXPECT_TRUE(eventually([&] { return annotation(widgetCrd(), "crdsync.io/revision") == further; }));
}

TEST_F(Corpus, UpgradesPrometheusOperatorUnderOrdinaryServiceMonitors) {
  ASSERT_THAT(crdsync({"apply", "-f", corpus / "previous/prometheus-operator"}), exitsWith(0));
  Json monitor = R"({"apiVersion": "monitoring.coreos.com/v1", "kind": "ServiceMonitor", "spec": {
    "selector": {"matchLabels": {"app": "web"}}, "namespaceSelector": {"any": true}, "jobLabel": "app", "sampleLimit": 1000,
    "endpoints": [{"port": "http", "interval": "30s", "path": "/metrics", "honorLabels": true},
                  {"targetPort": 8443, "scheme": "https", "tlsConfig": {"insecureSkipVerify": true}, "bearerTokenFile": "/token",
                   "relabelings": [{"sourceLabels": ["__meta_kubernetes_pod_node_name"], "targetLabel": "node"}],
                   "metricRelabelings": [{"action": "drop", "regex": "go_.*", "sourceLabels": ["__name__"]}]}]}})"_json;
  monitor["metadata"] = {{"name", "web"}, {"namespace", ns}};
  const Json before = create(monitor);
  const Result comment =
      crdsync({"diff", "-f", corpus / "current/prometheus-operator", "-o", "markdown", "--timeout", "5m"});
  EXPECT_THAT(comment, exitsWith(1));
  EXPECT_LE(comment.out.size(), 65'536);
  EXPECT_THAT(crdsync({"apply", "-f", corpus / "current/prometheus-operator", "--timeout", "5m"}),
              exitsWith(0));
  EXPECT_EQ(live(monitor)["spec"], before["spec"]);
}

TEST_F(Corpus, RetiresV1alpha2OfGrpcRoutesInOneApply) {
  ASSERT_THAT(crdsync({"apply", "-f", corpus / "previous/gateway-api"}), exitsWith(0));
  Json route = R"({"apiVersion": "gateway.networking.k8s.io/v1alpha2", "kind": "GRPCRoute", "spec": {
    "parentRefs": [{"name": "edge"}], "hostnames": ["shop.example.com"],
    "rules": [{"matches": [{"method": {"service": "shop.Cart", "method": "Add"}}], "backendRefs": [{"name": "cart", "port": 9000}]}]}})"_json;
  Json spec;
  for (const char* name : {"a", "b", "c"}) {
    route["metadata"] = {{"name", name}, {"namespace", ns}};
    spec = create(route)["spec"];
  }
  ASSERT_THAT(crdsync({"apply", "-f", corpus / "current", "--timeout", "5m"}), exitsWith(0));
  const std::vector<Json> stored = plane.storedObjects("gateway.networking.k8s.io/grpcroutes/");
  EXPECT_EQ(stored.size(), 3);
  for (const Json& object : stored) {
    EXPECT_EQ(object["apiVersion"], "gateway.networking.k8s.io/v1");
    EXPECT_EQ(object["spec"], spec);
  }
  route["apiVersion"] = "gateway.networking.k8s.io/v1";
  route["spec"]["hostnames"][0] = "cart.example.com";
  EXPECT_EQ(create(route)["spec"]["hostnames"], route["spec"]["hostnames"]);
}

}  // namespace
}  // namespace crdsync::test
