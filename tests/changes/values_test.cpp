#include "support/change_test.h"

namespace crdsync::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// What a change does to the values of objects, in one version.
class Values : public ChangeTest {
 protected:
  [[nodiscard]] Json statusCrd(const std::string& properties) const {
    return crdWith({withStatus(versionOf("v1", true, defaultProperties()), json(properties))});
  }
  [[nodiscard]] Json defaulting(const std::string& value) const {
    return withProperty("color", {{"type", "string"}, {"default", value}});
  }
};

TEST_F(Values, AStatusValueThatIsDroppedOrRetypedHoldsButATighterLimitOnlyWarns) {
  install({statusCrd("{'id': {'type': 'string'}}")});
  create(blue);
  setStatus(blue, {{"id", "vol-1"}});
  EXPECT_THAT(holding(applying({statusCrd("{}")})), ElementsAre("field-removed .status.id"));
  EXPECT_THAT(holding(applying({statusCrd("{'id': {'type': 'boolean'}}")})),
              ElementsAre("type-changed .status.id"));
  const Result tighter = applying({statusCrd("{'id': {'type': 'string', 'maxLength': 2}}")});
  EXPECT_THAT(tighter, exitsWith(0));
  EXPECT_EQ(tighter.json()["verdict"], "warning");
  EXPECT_EQ(storedAfterAWrite(blue)["status"]["id"], "vol-1");
}

TEST_F(Values, ARequiredStatusOrAScaleThatObjectsFailHolds) {
  Json crd = statusCrd("{'count': {'type': 'integer'}}");
  install({crd});
  create(widget("blue", {{"size", -1}}));
  Json required = crd;
  required["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["required"] = Json::array({"status"});
  EXPECT_THAT(holding(applying({required})), ElementsAre("required-added .status"));

  crd["spec"]["versions"][0]["subresources"]["scale"] = {{"specReplicasPath", ".spec.size"},
                                                         {"statusReplicasPath", ".status.count"}};
  EXPECT_THAT(holding(applying({crd})), ElementsAre("subresources-changed"));
  create(blue);
  EXPECT_THAT(apply(), exitsWith(0));
}

TEST_F(Values, AnOldDefaultIsStoredBeforeItChangesOrGoes) {
  for (const Json& next : {defaulting("teal"), widgetCrd()}) {
    install({widgetCrd(sizeOnly())});
    create(widget("blue", {{"size", 1}}));
    install({defaulting("navy")});
    ASSERT_FALSE(stored()["spec"].contains("color"));
    setSource({next, widget("new", {{"size", 2}})});
    EXPECT_THAT(diff().object(crdName)["steps"].dump(), HasSubstr("keep the default"));
    EXPECT_THAT(apply(), exitsWith(0));
    EXPECT_EQ(live(blue)["spec"]["color"], "navy");
    EXPECT_NE(at(live(widget("new", {})), "spec", "color"), "navy");
    remove(blue);
    remove(widget("new", {}));
  }
}

TEST_F(Values, AChangedDefaultHoldsIfTheOldOneCannotBeStored) {
  install({widgetCrd()});
  create(widget("blue", {{"size", 1}}));
  install({defaulting("navy")});
  const std::string reader = kubeconfigAllowing(
      {rule("apiextensions.k8s.io", "*", {"*"}), rule("", "*", {"*"}),
       rule("coordination.k8s.io", "*", {"*"}), rule(group, "*", {"get", "list", "watch"})});
  const Result result = applying({defaulting("teal")}, {"--kubeconfig", reader});
  EXPECT_THAT(result, exitsWith(3));
  EXPECT_THAT(result.message(crdName), HasSubstr(R"(verbs: ["patch"])"));
  EXPECT_EQ(live(blue)["spec"]["color"], "navy");
}

TEST_F(Values, AValueEqualToTheDefaultCountsOnlyIfSomeoneSentIt) {
  install({defaulting("navy")});
  kubectl({"apply"}, widget("plain", {{"size", 1}}));
  create(blue);
  const Json onlyV2 = crdWith({versionOf("v2", true, sizeOnly())});
  EXPECT_THAT(applying({onlyV2}).message(crdName), HasSubstr("affects 1 object (" + ns + "/blue)"));
  remove(blue);
  EXPECT_THAT(apply(), exitsWith(0));
}

TEST_F(Values, AListOrMapTurnsAtomicOnlyWhileOneManagerOwnsIt) {
  const Json set = json("{'type': 'array', 'items': {'type': 'string'}, 'x-kubernetes-list-type': 'set'}");
  const Json map = json("{'type': 'object', 'additionalProperties': {'type': 'string'}}");
  Json crd = widgetCrd({{"tags", set}, {"notes", map}});
  install({crd});
  applyAs("one", widget("blue", json("{'tags': ['a'], 'notes': {'a': '1'}}")));
  applyAs("other", widget("blue", json("{'tags': ['b'], 'notes': {'b': '2'}}")));
  Json& fields = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"];
  fields["tags"]["x-kubernetes-list-type"] = "atomic";
  fields["notes"]["x-kubernetes-map-type"] = "atomic";
  EXPECT_THAT(holding(applying({crd})),
              ElementsAre("map-type-changed .spec.notes", "list-type-changed .spec.tags"));
  applyAs("other", widget("blue", Json::object()));
  EXPECT_THAT(apply(), exitsWith(0));
}

TEST_F(Values, AFieldThatReturnsIsJudgedByTheValuesThatAreStillStored) {
  const auto listOf = [&](const std::string& fields) {
    return widgetCrd(
        {{"ports", {{"type", "array"}, {"items", {{"type", "object"}, {"properties", json(fields)}}}}}});
  };
  const Json original = listOf("{'name': {'type': 'string'}, 'port': {'type': 'string'}}");
  const Json web = widget("blue", json("{'ports': [{'name': 'web', 'port': 'http'}]}"));
  install({original});
  create(web);
  applyElsewhere(listOf("{'name': {'type': 'string'}}"));
  ASSERT_TRUE(eventually([&] { return live(web)["spec"] != web["spec"]; }));
  EXPECT_THAT(holding(applying({listOf("{'name': {'type': 'string'}, 'port': {'type': 'integer'}}")})),
              ElementsAre("type-changed .spec.ports[*].port"));
  EXPECT_THAT(applying({listOf("{'name': {'type': 'string'}}")}), exitsWith(0));
  EXPECT_THAT(applying({original}), exitsWith(0));
  EXPECT_EQ(storedAfterAWrite(web)["spec"], web["spec"]);
}

TEST_F(Values, AFieldThatCrdsyncDroppedReturnsUnseenOnlyWithItsOldType) {
  install({widgetCrd()});
  create(blue);
  install({widgetCrd(sizeOnly())}, {"--accept", crdName + ":.spec.color"});
  const std::vector<std::string> blind = {
      "--kubeconfig", kubeconfigAllowing({rule("apiextensions.k8s.io", "*", {"*"}),
                                          rule("coordination.k8s.io", "*", {"*"}), rule("", "*", {"*"})})};
  EXPECT_THAT(holding(applying({withProperty("color", {{"type", "integer"}})}, blind)),
              ElementsAre("hidden-values .spec.color"));
  const Result reverted = applying({widgetCrd()}, blind);
  EXPECT_THAT(reverted, exitsWith(0));
  EXPECT_THAT(reverted.err, HasSubstr("not examined"));
}

TEST_F(Values, ServingNoVersionHoldsWhileObjectsExist) {
  install({widgetCrd()});
  create(blue);
  EXPECT_THAT(holding(applying({crdWith({unserved(versionOf("v1", true, defaultProperties()))})})),
              ElementsAre("no-version-served"));
  remove(blue);
  EXPECT_THAT(apply(), exitsWith(0));
}

TEST_F(Values, ALargePatternIsEvaluated) {
  install({widgetCrd()});
  create(widget("blue", {{"color", "navy!"}}));
  EXPECT_THAT(holding(applying(
                  {withProperty("color", {{"type", "string"}, {"pattern", R"(^[\p{L}\p{N}]{1,600}$)"}})})),
              ElementsAre("pattern-changed .spec.color"));
  create(blue);
  EXPECT_THAT(apply(), exitsWith(0));
}

TEST_F(Values, TheVerdictIsGreenOnlyIfNothingIsLostOrUnchecked) {
  install({widgetCrd()});
  create(blue);
  EXPECT_EQ(diff().json()["verdict"], "unchanged");
  setSource({withProperty("shape", {{"type", "string"}})});
  EXPECT_EQ(diff().json()["verdict"], "safe");
  setSource({widgetCrd(sizeOnly())});
  EXPECT_EQ(diff().json()["verdict"], "held");
  const std::string accept = crdName + ":.spec.color";
  EXPECT_EQ(diff({"--accept", accept}).json()["verdict"], "warning");
  EXPECT_THAT(diff({"--accept", accept, "-o", "markdown"}).out, testing::StartsWith("### ⚠️"));
  setSource({configMap("NOT-A-NAME")});
  EXPECT_EQ(diff().json()["verdict"], "error");
}

}  // namespace
}  // namespace crdsync::test
