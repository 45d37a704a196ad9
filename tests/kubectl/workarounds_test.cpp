#include "kubectl/parity_test.h"

namespace crdsync::test {
namespace {

class Workarounds : public ParityTest {
 protected:
  /// Only etcd can still give a CRD that setting.
  void installAsV1beta1() {
    create(widgetCrd());
    const std::string key = "apiextensions.k8s.io/customresourcedefinitions/" + crdName;
    ASSERT_TRUE(eventually([&] { return schema::Crd::outline(live(widgetCrd())).established; }));
    Json crd = plane.storedObjects(key).at(0);
    crd["spec"]["preserveUnknownFields"] = true;
    crd["metadata"].erase("managedFields");
    plane.store(key, crd);
  }
};

TEST_F(Workarounds, ManagedFieldsMayNameVersionsThatAreGone) {
  const Json fields = defaultProperties();
  applyElsewhere(crdWith({versionOf("v1alpha1", false, fields), versionOf("v1beta1", false, fields),
                          versionOf("v1", true, fields)}));
  createWhole(widget("blue", {{"color", "navy"}}, "v1alpha1"), "first");
  createWhole(widget("blue", {{"size", 1}}, "v1beta1"), "second");
  applyElsewhere(widgetCrd());
  ASSERT_TRUE(eventually([&] { return errorOf([&] { applyAs("first", blue); }) != "no error"; }));
  install({widget("blue", {{"size", 2}})});
  EXPECT_EQ(live(blue)["spec"], json("{'color': 'navy', 'size': 2}"));
}

TEST_F(Workarounds, ALeftoverDefaultDoesNotBlockAChange) {
  const Json recreating = deployment("{'strategy': {'type': 'Recreate'}}");
  install({deployment()});
  setSource({recreating});
  EXPECT_THAT(crdsync({"diff", "-f", source}).out, HasSubstr("-    rollingUpdate:"));
  expectToConverge({recreating});
  EXPECT_EQ(live(recreating)["spec"]["strategy"], recreating["spec"]["strategy"]);
}

TEST_F(Workarounds, AHandEditThatExcludesTheManifestsChoiceIsRepaired) {
  const Json plain = deployment(
      "{}", "{'env': [{'name': 'MODE', 'value': 'fast'}], 'livenessProbe': {'tcpSocket': {'port': 80}}}");
  install({plain});
  Json edited =
      deployment("{}",
                 "{'env': [{'name': 'MODE', 'valueFrom': {'fieldRef': {'fieldPath': 'metadata.name'}}}, "
                 "{'name': 'THEIRS'}], 'livenessProbe': {'exec': {'command': ['true']}}}");
  patch(plain, {{"spec", edited["spec"]}}, "kubectl-edit");
  expectToConverge({plain});
  EXPECT_EQ(liveContainer()["env"], json("[{'name': 'MODE', 'value': 'fast'}, {'name': 'THEIRS'}]"));
  EXPECT_FALSE(liveContainer()["livenessProbe"].contains("exec"));
}

TEST_F(Workarounds, ThatRepairSparesTheOtherItemsOfTheList) {
  Json wanted = deployment();
  wanted["spec"]["template"]["spec"]["volumes"] =
      json("[{'name': 'scratch', 'emptyDir': {}}, {'name': 'data'}]");
  install({wanted});
  const Json claims = json(
      "[{'name': 'scratch', 'persistentVolumeClaim': {'claimName': 'a'}}, {'name': 'data', "
      "'persistentVolumeClaim': {'claimName': 'b'}}]");
  patch(wanted, {{"spec", {{"template", {{"spec", {{"volumes", claims}}}}}}}}, "operator");
  ASSERT_THAT(apply(), exitsWith(0));
  EXPECT_EQ(live(wanted)["spec"]["template"]["spec"]["volumes"],
            Json::array({wanted["spec"]["template"]["spec"]["volumes"][0], claims[1]}));
}

TEST_F(Workarounds, AnEditedKeyOfAListItemIsRepaired) {
  for (const char* name : {"web", ""}) {
    Json service = object("v1", "Service", std::string("shop") + name, "{'spec': {'ports': [{'port': 80}]}}");
    if (*name != '\0') service["spec"]["ports"][0]["name"] = name;
    install({service});
    patch(service, {{"spec", {{"ports", Json::array({{{"name", name}, {"port", 81}}})}}}}, "kubectl-edit");
    expectToConverge({service});
    EXPECT_EQ(live(service)["spec"]["ports"].size(), 1);
    EXPECT_EQ(live(service)["spec"]["ports"][0]["port"], 80);
  }
}

TEST_F(Workarounds, RepeatedEnvNamesAndPortsAreStoredAsWritten) {
  const auto repeating = [&](const std::string& last) {
    Json whole = deployment(
        "{}", "{'ports': [{'name': 'web', 'containerPort': 80}, {'name': 'stats', 'containerPort': 80}]}");
    containerOf(whole)["env"] = json("[{'name': 'A', 'value': '1'}, {'name': 'A', 'value': '" + last + "'}]");
    return whole;
  };
  for (const char* last : {"$(A):2", "3"}) {
    Json wanted = repeating(last);
    expectToConverge({wanted});
    EXPECT_EQ(liveContainer()["env"], containerOf(wanted)["env"]);
    EXPECT_EQ(liveContainer()["ports"].size(), 2);
    patch(wanted, json("{'spec': {'replicas': 4}}"), "autoscaler");
  }
  Json misspelt = repeating("3");
  misspelt["spec"]["replicsa"] = 1;
  EXPECT_THAT(applying({misspelt}).message("web"), HasSubstr("replicsa"));
  expectToConverge({deployment("{}", "{'env': [{'name': 'A', 'value': '4'}]}")});
  EXPECT_EQ(liveContainer()["env"].size(), 1);
  EXPECT_FALSE(liveContainer().contains("ports"));
  EXPECT_EQ(live(deployment())["spec"]["replicas"], 4);
}

TEST_F(Workarounds, AnOldCrdStartsPruningOnlyIfItMustAndNoValueIsLost) {
  installAsV1beta1();
  const Json loose = widget("loose", {{"size", 1}, {"undeclared", "kept"}});
  createWhole(widget("loose", {{"size", 1}}));
  ASSERT_TRUE(eventually([&] { return patch(loose, loose), live(loose)["spec"] == loose["spec"]; }));
  install({withProperty("shape", {{"type", "string"}})});
  EXPECT_EQ(live(widgetCrd())["spec"]["preserveUnknownFields"], true);

  const Json defaulting = withProperty("shape", {{"type", "string"}, {"default", "round"}});
  EXPECT_THAT(applying({defaulting}), exitsWith(3));
  EXPECT_EQ(storedAfterAWrite(loose)["spec"], loose["spec"]);
  patch(loose, {{"spec", {{"undeclared", nullptr}}}});
  EXPECT_THAT(apply(), exitsWith(0));
  EXPECT_FALSE(live(widgetCrd())["spec"].contains("preserveUnknownFields"));
  expectSettled();
}

TEST_F(Workarounds, AnObjectMayBeDefinedTwiceInTheSameWay) {
  setSource({configMap("twin")});
  Json bare = configMap("twin");
  bare["metadata"].erase("namespace");
  writeFile(source / "again.yaml", configMap("twin").dump() + "\n---\n" + bare.dump());
  EXPECT_EQ(apply().json()["objects"].size(), 1);
}

}  // namespace
}  // namespace crdsync::test
