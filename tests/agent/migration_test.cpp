#include <algorithm>

#include "support/agent_test.h"
#include "support/api_proxy.h"

namespace crdsync::test {
namespace {

/// An agent whose migration from v1 to v2 stands still at a request that the proxy holds back.
class StalledMigration : public AgentTest {
 protected:
  void stallAt(const std::string& request, const std::vector<std::string>& flags = {}) {
    commit({widgetCrd(), setting(1), configMap("leaver")});
    std::vector<std::string> all = {"--prune", "--name", "shop", "--kubeconfig",
                                    kubeconfigWith(nullptr, {{"server", proxy.url()}})};
    all.insert(all.end(), flags.begin(), flags.end());
    agent.emplace(following(all));
    settle(*agent);
    create(widget("blue", {{"color", "navy"}}));
    proxy.setFaults(Json::array({{{"match", request}, {"fault", "gate"}, {"times", 1}}}));
    migrating = commit({inVersion2(), setting(2)});
    ASSERT_TRUE(eventually([&] { return contains(proxy.seen(), "gate", &ApiProxy::Seen::fault); }));
  }
  void release() { proxy.setFaults(Json::array()); }

  [[nodiscard]] Json setting(int value) const {
    return configMap("setting", {{"value", std::to_string(value)}});
  }
  [[nodiscard]] Json inVersion2() const {
    Json crd = widgetCrd();
    crd["spec"]["versions"][0]["name"] = "v2";
    return crd;
  }
  bool endsIn(const std::string& version, const std::string& revision) {
    return eventually([&] {
      const Json crd = live(widgetCrd());
      return at(crd, "status", "storedVersions") == Json::array({version}) &&
             at(crd, "spec", "versions").size() == 1 &&
             at(live(configMap("crdsync-shop")), "data", "appliedRevision") == revision;
    });
  }
  Json storedBlue() { return plane.storedObjects(group + "/widgets/" + ns + "/blue").at(0); }

  static constexpr const char* kRewrite = "fieldManager=crdsync-migration$";
  ApiProxy proxy{plane};
  std::optional<Agent> agent;
  std::string migrating;  ///< The commit that started the migration.
};

class AnyStalledMigration : public StalledMigration, public testing::WithParamInterface<const char*> {};

TEST_P(AnyStalledMigration, LetsALaterCommitThroughAndUndoesNoneOfIt) {
  stallAt(GetParam());
  const std::string later = commit({inVersion2(), setting(3), crdOf("Gadget")});
  EXPECT_TRUE(arrives(setting(3), later));
  EXPECT_TRUE(arrives(crdOf("Gadget"), later));
  EXPECT_TRUE(eventually([&] { return agent->metric(R"(crdsync_objects{state="Pending"})") == 1; }));
  EXPECT_FALSE(live(configMap("leaver")).is_null());

  takeRequests();
  release();
  ASSERT_TRUE(endsIn("v2", later));
  EXPECT_THAT(takeWrites(), testing::Not(testing::Contains(testing::HasSubstr("/configmaps/setting"))));
  EXPECT_TRUE(live(configMap("leaver")).is_null());
  EXPECT_EQ(annotation(widgetCrd(), "crdsync.io/state"), "Ready");
  EXPECT_EQ(storedBlue()["spec"]["color"], "navy");
  EXPECT_EQ(proxy.seen("blue?fieldManager=crdsync-migration").size() - proxy.seen("migration&dryRun").size(),
            1);
}

INSTANTIATE_TEST_SUITE_P(Phases, AnyStalledMigration,
                         testing::Values(R"(^GET .*/v1/widgets\?)", "/widgets/blue.*dryRun",
                                         "fieldManager=crdsync-migration$"));

TEST_F(StalledMigration, TakesObjectsOfItsKindOnlyOnceItServesTheirVersion) {
  stallAt("/widgets/blue.*dryRun");
  const Json ours = widget("ours", {{"size", 1}}, "v2");
  const std::string later = commit({inVersion2(), setting(3), ours});
  ASSERT_TRUE(arrives(setting(3), later));
  EXPECT_THAT(plane.storedObjects(group + "/widgets/"), testing::SizeIs(1));
  proxy.setFaults(Json::array({{{"match", kRewrite}, {"fault", "gate"}}}));
  EXPECT_TRUE(arrives(ours, later));
  EXPECT_EQ(live(widgetCrd())["status"]["storedVersions"].size(), 2);
  EXPECT_EQ(agent->terminate(), 0);
}

TEST_F(StalledMigration, EndsWhenACommitRevertsIt) {
  stallAt(kRewrite);
  ASSERT_TRUE(arrives(setting(3), commit({inVersion2(), setting(3)})));
  EXPECT_TRUE(endsIn("v1", commit({widgetCrd(), setting(4)})));
  EXPECT_THAT(crdsync({"wait", "widgets." + group, "--revision", migrating}), exitsWith(3));
  EXPECT_EQ(storedBlue()["apiVersion"], group + "/v1");
  EXPECT_EQ(storedBlue()["spec"]["color"], "navy");
}

TEST_F(StalledMigration, IsWoundUpIfItsCrdLeavesTheSourceAndEndsWithARevert) {
  stallAt(kRewrite);
  const std::string without = commit({setting(4)});
  EXPECT_TRUE(arrives(setting(4), without));
  EXPECT_TRUE(eventually([&] { return !schema::Crd::outline(live(widgetCrd())).serves("v1"); }));
  EXPECT_EQ(live(widget("blue", {}, "v2"))["spec"]["color"], "navy");
  EXPECT_TRUE(endsIn("v1", commit({widgetCrd(), setting(5)})));
  EXPECT_EQ(storedBlue()["spec"]["color"], "navy");
}

TEST_F(StalledMigration, GoesOnThroughANewLabelAndKeepsInterceptorsWaiting) {
  stallAt(kRewrite);
  const Json interceptor = {{"apiVersion", "admissionregistration.k8s.io/v1"},
                            {"kind", "ValidatingWebhookConfiguration"},
                            {"metadata", {{"name", group}}}};
  Json relabelled = inVersion2();
  relabelled["metadata"]["labels"]["team"] = "shop";
  const std::string later = commit({relabelled, setting(3), interceptor});
  ASSERT_TRUE(arrives(setting(3), later));
  EXPECT_TRUE(eventually([&] { return agent->metric(R"(crdsync_objects{state="Pending"})") == 2; }));
  EXPECT_TRUE(live(interceptor).is_null());
  release();
  ASSERT_TRUE(endsIn("v2", later));
  EXPECT_EQ(live(widgetCrd())["metadata"]["labels"]["team"], "shop");
  EXPECT_FALSE(live(interceptor).is_null());
  EXPECT_EQ(proxy.seen("blue?fieldManager=crdsync-migration").size() - proxy.seen("migration&dryRun").size(),
            1);
}

TEST_F(StalledMigration, CountsAsAppliedForEachCommitThatItSpans) {
  stallAt(kRewrite);
  const std::string second = commit({inVersion2(), setting(3)});
  ASSERT_TRUE(arrives(setting(3), second));
  const std::string third = commit({labelled(inVersion2(), "team", "shop"), setting(4)});
  ASSERT_TRUE(arrives(setting(4), third));
  const auto waitFor = [&](const std::string& revision) {
    return crdsync({"wait", "widgets." + group, "--revision", revision, "--timeout", "1s"});
  };
  for (const std::string& revision : {migrating, second}) EXPECT_THAT(waitFor(revision), exitsWith(2));
  release();
  ASSERT_TRUE(endsIn("v2", third));
  for (const std::string& revision : {migrating, second}) EXPECT_THAT(waitFor(revision), exitsWith(0));
}

TEST_F(StalledMigration, KeepsAnAtomicReleaseTogether) {
  stallAt(kRewrite, {"--atomic"});
  const std::string later = commit({inVersion2(), setting(3)});
  EXPECT_FALSE(eventually([&] { return live(setting(1))["data"]["value"] != "1"; }, std::chrono::seconds(2)));
  release();
  EXPECT_TRUE(endsIn("v2", later));
  EXPECT_EQ(live(setting(3))["data"]["value"], "3");
}

}  // namespace
}  // namespace crdsync::test
