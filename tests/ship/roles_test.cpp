#include "ship/deployed.h"
#include "support/owned.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Roles : public DeployedTest {
 protected:
  /// Makes these objects the whole repository, and applies it under the deployed account.
  Result applyCommit(const std::vector<Json>& objects, std::vector<std::string> flags = {}) {
    repo.commit({{"all.json", Json{{"apiVersion", "v1"}, {"kind", "List"}, {"items", objects}}.dump()}});
    flags.insert(flags.begin(), {"apply", "--repo", repo.path(), "--name", "shop", "-o", "json"});
    return runProgram(asAccount(std::move(flags)));
  }

  [[nodiscard]] Json colorless() const { return widgetCrd({{"size", {{"type", "integer"}}}}); }
};

TEST_F(Roles, ByDefaultGrantNoRolesReadNoSecretsAndDeleteNothing) {
  deployOverlay("agent");
  for (const char* verb : {"create", "patch", "update", "bind", "escalate"}) {
    EXPECT_FALSE(may({verb, "clusterroles"})) << verb;
    EXPECT_FALSE(may({verb, "roles", "-n", ns})) << verb;
  }
  EXPECT_FALSE(may({"create", "clusterrolebindings"}));
  EXPECT_FALSE(may({"create", "rolebindings", "-n", ns}));
  for (const std::string& space : {ns, std::string("kube-system")}) {
    for (const char* verb : {"get", "list", "watch"})
      EXPECT_FALSE(may({verb, "secrets", "-n", space})) << verb;
  }
  EXPECT_TRUE(may({"create", "secrets", "-n", ns}));
  EXPECT_FALSE(may({"create", "secrets", "-n", "kube-system"}));
  EXPECT_FALSE(may({"get", "configmaps", "-n", "kube-system"}));
  EXPECT_FALSE(may({"delete", "customresourcedefinitions"}));

  const Json role = {{"apiVersion", "rbac.authorization.k8s.io/v1"},
                     {"kind", "Role"},
                     {"metadata", {{"name", "reader"}, {"namespace", ns}}}};
  const Result result = applyCommit({widgetCrd(), role});
  EXPECT_THAT(result, exitsWith(2));
  EXPECT_EQ(result.action(crdName), "created");
  EXPECT_THAT(result.message("reader"), HasSubstr("forbidden"));
  EXPECT_EQ(live(role), nullptr);
}

TEST_F(Roles, HoldARiskyChangeAndNameTheMissingRuleUntilTheGroupIsAdded) {
  deployOverlay("agent");
  ASSERT_THAT(applyCommit({widgetCrd()}), exitsWith(0));
  const Json blue = widget("blue", {{"color", "blue"}});
  create(blue);
  const Result blind = applyCommit({colorless()});
  EXPECT_THAT(blind, exitsWith(3));
  EXPECT_THAT(blind.message(crdName),
              HasSubstr(R"({apiGroups: [")" + group + R"("], resources: ["widgets"], verbs: ["list"]})"));

  deployOverlay("agent", {"components/api-groups"});
  awaitPermission({"list", crdName, "--all-namespaces"});
  const Result harmful = applyCommit({colorless()});
  EXPECT_THAT(harmful, exitsWith(3));
  EXPECT_THAT(harmful.message(crdName), HasSubstr(ns + "/blue"));
  EXPECT_EQ(live(blue)["spec"]["color"], "blue");

  remove(blue);
  EXPECT_EQ(applyCommit({colorless()}).action(crdName), "configured");
}

TEST_F(Roles, LetASidecarWithTheGroupAddedApplyObjectsAndRetireAVersion) {
  deployOverlay("examples/controller", {"sidecar", "components/api-groups"});
  ASSERT_THAT(applyCommit({widgetCrd(), widget("ours", {{"size", 1}})}), exitsWith(0));
  create(widget("theirs", {{"size", 2}}));

  Json next = widgetCrd();
  next["spec"]["versions"] = Json::array({versionOf("v2", true, defaultProperties())});
  const Result result = applyCommit({next, widget("ours", {{"size", 1}}, "v2")});
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_THAT(result.err, Not(HasSubstr("forbidden")));
  EXPECT_EQ(live(next)["status"]["storedVersions"], Json::array({"v2"}));
  EXPECT_EQ(live(widget("theirs", {}, "v2"))["spec"]["size"], 2);
}

TEST_F(Roles, PruneAndDeleteOnlyWithThePruneComponent) {
  deployOverlay("agent", {"components/api-groups"});
  const Json blue = widget("blue", {{"size", 1}});
  ASSERT_THAT(applyCommit({widgetCrd(), crdOf("Gadget"), blue}), exitsWith(0));
  const Result refused = applyCommit({widgetCrd()}, {"--prune"});
  EXPECT_THAT(refused, exitsWith(2));
  EXPECT_THAT(refused.message("gadgets." + group),
              HasSubstr(R"(resources: ["configmaps"], verbs: ["list"])"));
  EXPECT_NE(live(crdOf("Gadget")), nullptr);

  edit("components/api-groups/kustomization.yaml", "create, patch]", "create, patch, delete]");
  deployOverlay("agent", {"components/api-groups", "components/prune"});
  awaitPermission({"delete", "customresourcedefinitions"});
  EXPECT_THAT(applyCommit({widgetCrd()}, {"--prune"}), exitsWith(0));
  EXPECT_EQ(live(crdOf("Gadget")), nullptr);
  EXPECT_EQ(live(blue), nullptr);

  EXPECT_THAT(runProgram(asAccount({"delete", "--name", "shop"})), exitsWith(0));
  EXPECT_EQ(live(widgetCrd()), nullptr);
  EXPECT_EQ(live(configMap("crdsync-shop")), nullptr);
}

TEST_F(Roles, OfThePruneComponentFollowAClaimToItsOwners) {
  edit("components/api-groups/kustomization.yaml", "create, patch]", "create, patch, delete]");
  deployOverlay("agent", {"components/api-groups", "components/prune"});
  const Json database = widget("database", {{"size", 1}});
  ASSERT_THAT(applyCommit({widgetCrd(), crdOf("Gadget"), database}), exitsWith(0));
  Json servers =
      R"({"apiVersion": "apps/v1", "kind": "StatefulSet", "spec": {"selector": {"matchLabels": {"a": "b"}},
    "template": {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "c", "image": "c"}]}}}})"_json;
  servers["metadata"] = {{"name", "servers"}, {"namespace", ns}};
  create(ownedBy(claimIn(ns, "disk"), create(ownedBy(servers, live(database)))));

  const Result result = applyCommit({widgetCrd()}, {"--prune"});
  EXPECT_THAT(result.message("database"), HasSubstr("would delete PersistentVolumeClaim " + ns + "/disk"));
  EXPECT_THAT(result.everything(), Not(HasSubstr("forbidden")));
}

TEST_F(Roles, LetTheDiffAccountNameHarmedObjectsButWriteNothing) {
  install({widgetCrd()}, {"--name", "shop"});
  create(widget("blue", {{"color", "blue"}}));
  deployOverlay("examples/diff");
  const auto asDiffAccount = [&](const char* command) {
    return runProgram(asAccount({command, "-f", source, "--name", "shop", "-o", "json"}));
  };
  EXPECT_THAT(asDiffAccount("diff"), exitsWith(0));

  setSource({colorless()});
  const Result harmful = asDiffAccount("diff");
  EXPECT_THAT(harmful, exitsWith(3));
  EXPECT_THAT(harmful.message(crdName), HasSubstr(ns + "/blue"));

  setSource({widgetCrd(), crdOf("Gadget")});
  EXPECT_THAT(asDiffAccount("diff"), exitsWith(1));
  EXPECT_THAT(asDiffAccount("apply"), exitsWith(2));
  EXPECT_EQ(live(crdOf("Gadget")), nullptr);
}

}  // namespace
}  // namespace crdsync::test
