#include "support/cluster_test.h"
#include "support/owned.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;

class Pruning : public ClusterTest {
 protected:
  [[nodiscard]] Result prune(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"--name", "default", "--prune"});
    return apply(std::move(flags));
  }

  bool isIntact(const Json& manifest) {
    const Json object = live(manifest);
    return !object.is_null() && !at(object, "metadata").contains("deletionTimestamp");
  }

  [[nodiscard]] Json volume() const {
    Json object = R"({"apiVersion": "v1", "kind": "PersistentVolume", "spec": {"capacity": {"storage": "1Gi"},
      "accessModes": ["ReadWriteOnce"], "csi": {"driver": "disks.example.com", "volumeHandle": "1"}}})"_json;
    object["metadata"]["name"] = ns + "-volume";
    return object;
  }

  [[nodiscard]] Command collector() const {
    return {.arguments = {tool("kube-controller-manager"), "--kubeconfig", plane.file("kubeconfig"),
                          "--secure-port=0", "--leader-elect=false", "--controllers=garbagecollector"}};
  }

  bool isCollected(const Json& manifest) {
    return eventually([&] { return !isIntact(manifest); }, std::chrono::minutes(3));
  }
};

TEST_F(Pruning, AsksExactlyWhereTheRealCollectorTakesAClaim) {
  const Json database = widget("database", {{"size", 1}});
  install({widgetCrd(), database, configMap("kept"), configMap("co-owner")});
  const Json disk = create(ownedBy(claimIn(ns, "disk"), create(ownedBy(configMap("link"), live(database)))));
  const Json shared =
      create(ownedBy(ownedBy(claimIn(ns, "shared"), live(configMap("kept"))), live(configMap("co-owner"))));
  const Process collecting(collector());

  setSource({widgetCrd(), configMap("kept"), database});
  EXPECT_THAT(prune(), exitsWith(0));
  // The collector has looked at the claim once it has dropped the dead reference.
  ASSERT_TRUE(eventually([&] { return at(live(shared), "metadata", "ownerReferences").size() == 1; },
                         std::chrono::minutes(3)));
  EXPECT_TRUE(isIntact(shared));

  setSource({widgetCrd(), configMap("kept")});
  EXPECT_THAT(diff({"--name", "default", "--prune"}), exitsWith(3));
  const Result held = prune();
  EXPECT_THAT(held, exitsWith(3));
  const std::string name = "Widget/" + ns + "/database";
  EXPECT_THAT(held.message("database"),
              testing::AllOf(HasSubstr("would delete PersistentVolumeClaim " + ns + "/disk"),
                             HasSubstr("--confirm-deletion " + name)));
  EXPECT_TRUE(isIntact(database));
  EXPECT_THAT(prune({"--confirm-deletion", name}), exitsWith(0));
  EXPECT_TRUE(isCollected(disk));
}

TEST_F(Pruning, AsksForAVolume) {
  install({configMap("kept"), volume()});
  patch(volume(), {{"metadata", {{"finalizers", nullptr}}}});
  setSource({configMap("kept")});
  EXPECT_THAT(prune(), exitsWith(3));
  EXPECT_TRUE(isIntact(volume()));
  EXPECT_THAT(prune({"--confirm-deletion", ns + "-volume"}), exitsWith(0));
  EXPECT_EQ(live(volume()), nullptr);
}

TEST_F(Pruning, AsksForTheOwnerOfAVolumeANamespaceOrACrd) {
  const Json role = {
      {"apiVersion", "rbac.authorization.k8s.io/v1"}, {"kind", "ClusterRole"}, {"metadata", {{"name", ns}}}};
  install({role});
  const Json space = {{"apiVersion", "v1"}, {"kind", "Namespace"}, {"metadata", {{"name", ns + "-tenant"}}}};
  for (const Json& dependent : {volume(), space, widgetCrd()}) create(ownedBy(dependent, live(role)));
  const Result result = crdsync({"delete", "--name", "default", "-o", "json"});
  EXPECT_THAT(result, exitsWith(3));
  for (const std::string& name : {ns + "-volume", ns + "-tenant", crdName})
    EXPECT_THAT(result.message(ns), HasSubstr(name));
  EXPECT_TRUE(isIntact(role));
}

TEST_F(Pruning, AsksIfItMayNotSeeClaimsOrALinkOfTheChain) {
  install({configMap("kept"), configMap("old"), widgetCrd()});
  create(ownedBy(claimIn(ns, "disk"), create(widget("unknown", {{"size", 1}}))));
  setSource({configMap("kept"), widgetCrd()});
  Json rules = Json::array({rule("", "configmaps", {"*"}), rule("coordination.k8s.io", "*", {"*"}),
                            rule("apiextensions.k8s.io", "*", {"*"})});
  for (const auto& [apiGroup, resource, verb] :
       {std::array<std::string, 3>{"", "persistentvolumeclaims", "list"}, {group, "widgets", "get"}}) {
    const Result result = prune({"--kubeconfig", kubeconfigAllowing(rules)});
    EXPECT_THAT(result, exitsWith(3));
    EXPECT_THAT(result.message("old"), HasSubstr("resources: [\"" + resource + "\"], verbs: [\"" + verb));
    rules.push_back(rule(apiGroup, resource, {verb}));
  }
  EXPECT_EQ(prune({"--kubeconfig", kubeconfigAllowing(rules)}).action("old"), "deleted");
}

TEST_F(Pruning, SeesAClaimThatTheSamePassCreates) {
  install({configMap("kept"), configMap("old")});
  setSource({configMap("kept"), ownedBy(claimIn(ns, "disk"), live(configMap("old")))});
  EXPECT_EQ(prune().action("old"), "held");
  EXPECT_TRUE(isIntact(configMap("old")));
}

TEST_F(Pruning, WaitsWhileAnyPartOfTheCommitIsHeldAndThenExcusesNothing) {
  const Json sizeOnly = {{"size", {{"type", "integer"}}}};
  Json gadget = widget("gadget", {{"color", "red"}});
  gadget["kind"] = "Gadget";
  install({widgetCrd(), crdOf("Gadget"), gadget, configMap("old")});
  const Json blue = create(widget("blue", {{"color", "blue"}}));
  setSource({widgetCrd(sizeOnly), crdOf("Gadget", sizeOnly)});
  EXPECT_EQ(diff({"--name", "default", "--prune"}).action("old"), "skipped");
  const Result held = prune();
  EXPECT_THAT(held, exitsWith(3));
  EXPECT_THAT(held.message("old"), HasSubstr("nothing is pruned"));
  EXPECT_TRUE(isIntact(configMap("old")));
  EXPECT_EQ(live(gadget)["spec"]["color"], "red");

  remove(blue);
  EXPECT_THAT(prune(), exitsWith(0));
  EXPECT_EQ(live(configMap("old")), nullptr);
}

TEST_F(Pruning, NoticesThatKustomizeFailedAlthoughItsParentIgnoresSigchld) {
  const std::filesystem::path overlay = scratch.path() / "overlay";
  writeFile(overlay / "kustomization.yaml", "resources: [rendered.json]\n");
  writeFile(overlay / "rendered.json", configMap("rendered").dump());
  setSource({configMap("plain")});
  Command command = program({"apply", "-f", source, "-f", overlay, "--name", "default", "--prune"});
  command.arguments.insert(command.arguments.begin(), {"env", "--ignore-signal=CHLD"});
  command.environment["PATH"] = tool("kustomize").parent_path().string() + ":" + environmentVariable("PATH");
  ASSERT_THAT(runProgram(command), exitsWith(0));
  std::filesystem::remove(overlay / "rendered.json");
  EXPECT_THAT(runProgram(command), exitsWith(2));
  EXPECT_TRUE(isIntact(configMap("rendered")));
}

}  // namespace
}  // namespace crdsync::test
