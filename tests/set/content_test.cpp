#include "support/agent_test.h"
#include "support/owned.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;

class Content : public AgentTest {
 protected:
  /// Changes the object and puts its managedFields back, as a restore from a backup does.
  void restoreWith(const Json& manifest, const Json& change) {
    const Json owners = live(manifest)["metadata"]["managedFields"];
    patch(manifest, change);
    patch(manifest, {{"metadata", {{"managedFields", owners}}}});
  }
};

TEST_F(Content, IsComparedAlthoughManagedFieldsShowNoEdit) {
  const Json blue = widget("blue", {{"size", 1}});
  install({configMap("a"), widgetCrd(), blue});
  restoreWith(configMap("a"), {{"data", {{"key", "old"}}}});
  restoreWith(blue, {{"spec", {{"size", 2}}}});
  EXPECT_THAT(diff(), exitsWith(1));
  const Result result = apply();
  for (const char* name : {"a", "blue"}) EXPECT_EQ(result.action(name), "configured");
  EXPECT_EQ(live(configMap("a"))["data"]["key"], "value");
  EXPECT_EQ(live(blue)["spec"]["size"], 1);
}

TEST_F(Content, WithDefaultsInAListCostsNoDryRunButAnExtraItemIsDrift) {
  const Json routes = R"({"routes": {"type": "array", "items": {"type": "object", "properties": {
    "to": {"type": "string"}, "weight": {"type": "integer", "default": 1}}}}})"_json;
  const Json blue = widget("blue", R"({"routes": [{"to": "a"}]})"_json);
  install({widgetCrd(routes), blue});
  takeWrites();
  EXPECT_EQ(apply().action("blue"), "unchanged");
  EXPECT_THAT(takeWrites(), testing::IsEmpty());
  restoreWith(blue, R"({"spec": {"routes": [{"to": "a"}, {"to": "b"}]}})"_json);
  EXPECT_EQ(apply().action("blue"), "configured");
}

TEST_F(Content, OfCrdsIsComparedAtEachResync) {
  commit({widgetCrd(), crdOf("Gadget"), crdOf("Gizmo")});
  // With no watch, only a resync can find it.
  const Agent agent(following(
      {"--resync", "1s", "--kubeconfig",
       kubeconfigAllowing(Json::array({rule("*", "*", {"get", "list", "create", "update", "patch"})}))}));
  ASSERT_TRUE(eventually([&] { return agent.metric(R"(crdsync_passes_total{result="success"})") >= 1; }));
  Json restored = live(widgetCrd());
  const Json versions = std::exchange(restored["spec"]["versions"], withoutColor()["spec"]["versions"]);
  plane.store("apiextensions.k8s.io/customresourcedefinitions/" + crdName, restored);
  ASSERT_TRUE(agent.logs(crdName + " restored"));
  EXPECT_EQ(live(widgetCrd())["spec"]["versions"], versions);
}

TEST_F(Content, ThatTheServerDropsIsNamedAndNotWrittenAgain) {
  Json claim = claimIn(ns, "a");
  // A field of a feature that is off is dropped in silence.
  claim["spec"]["dataSourceRef"] = {{"kind", "PersistentVolumeClaim"}, {"name", "b"}, {"namespace", "other"}};
  install({claimIn(ns, "a")});
  setSource({claim});
  for (const bool again : {false, true}) {
    takeWrites();
    const Result result = apply();
    EXPECT_EQ(result.action("a"), "skipped");
    EXPECT_THAT(result.message("a"), HasSubstr("the server drops or rewrites .spec.dataSourceRef"));
    if (again) {
      EXPECT_THAT(takeWrites(), testing::Each(HasSubstr("dryRun=All")));
    }
  }
}

TEST_F(Content, WithoutManagedFieldsStaysInItsSet) {
  install({configMap("a"), configMap("b")});
  for (const char* name : {"a", "b"})
    patch(configMap(name), {{"metadata", {{"managedFields", Json::array({Json::object()})}}}});
  setSource({configMap("a", {{"key", "theirs"}})});
  EXPECT_EQ(apply({"--name", "other"}).action("a"), "held");
  setSource({configMap("a")});
  const Result result = apply({"--name", "default", "--prune"});
  EXPECT_EQ(result.action("a"), "unchanged");
  EXPECT_EQ(result.action("b"), "deleted");
}

}  // namespace
}  // namespace crdsync::test
