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

TEST_F(Values, AStatusValueThatIsDroppedOrRetypedHoldsButATighterLimitOnlyIfItLocksTheStatus) {
  install({statusCrd("{'id': {'type': 'string'}}")});
  create(blue);
  setStatus(blue, {{"id", "vol-1"}});
  EXPECT_THAT(holding(applying({statusCrd("{}")})), ElementsAre("field-removed .status.id"));
  EXPECT_THAT(holding(applying({statusCrd("{'id': {'type': 'boolean'}}")})),
              ElementsAre("type-changed .status.id"));
  const Result tighter =
      applying({statusCrd("{'id': {'type': 'string', 'maxLength': 2}, 'phase': {'type': 'string'}}")});
  const bool ratchetsStatus = plane.minor() >= 33;
  EXPECT_EQ(tighter.json()["verdict"], ratchetsStatus ? "warning" : "held");

  // The server confirms the verdict.
  ASSERT_THAT(apply({"--accept", crdName + ":.status.id"}), exitsWith(0));
  if (!ratchetsStatus) {
    EXPECT_THROW(setStatus(blue, {{"phase", "Bound"}}), RemoteError);
    return;
  }
  setStatus(blue, {{"phase", "Bound"}});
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
    EXPECT_THAT(diff().object(crdName)["steps"].dump(), HasSubstr("store the current default"));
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

TEST_F(Values, AListOfAnotherManagerDoesNotTurnAtomicInTheCommitThatAddsToIt) {
  const auto crdOf = [&](const std::string& type) {
    return withProperty(
        "tags",
        json("{'type': 'array', 'items': {'type': 'string'}, 'x-kubernetes-list-type': '" + type + "'}"));
  };
  install({crdOf("set"), blue});
  applyAs("other", widget("blue", json("{'tags': ['theirs']}")));
  EXPECT_THAT(holding(applying({crdOf("atomic"), widget("blue", json("{'tags': ['ours']}"))})),
              ElementsAre("list-type-changed .spec.tags"));
  EXPECT_EQ(stored()["spec"]["tags"], json("['theirs']"));
}

TEST_F(Values, ARewriteForAnotherTypeKeepsTheNullsInOtherItems) {
  const auto portsOf = [&](const std::string& type) {
    Json ports = json(
        "{'type': 'array', 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'], 'items':"
        " {'type': 'object', 'required': ['name'], 'properties': {'name': {'type': 'string'},"
        "  'limit': {'type': 'integer', 'nullable': true}}}}");
    ports["items"]["properties"]["port"]["type"] = type;
    return withProperty("ports", ports);
  };
  install({portsOf("string"), widget("blue", json("{'ports': [{'name': 'a', 'port': 'http'}]}"))});
  applyAs("other", widget("blue", json("{'ports': [{'name': 'b', 'limit': null}]}")));
  install({portsOf("integer"), widget("blue", json("{'ports': [{'name': 'a', 'port': 80}]}"))});
  EXPECT_EQ(stored()["spec"]["ports"], json("[{'name': 'a', 'port': 80}, {'name': 'b', 'limit': null}]"));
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

TEST_F(Values, ASharedListKeepsItsOwnersUnderAWiderCrdAndUnderAParentThatOpens) {
  const auto with = [&](const std::string& key, const Json& fields) {
    Json properties = fields;
    properties["net"] = json(
        "{'type': 'object', 'properties': {'ports': {'type': 'array', 'x-kubernetes-list-type': 'map', "
        "'x-kubernetes-list-map-keys': ['port'], 'items': {'type': 'object', 'required': ['port'], "
        "'properties': {'port': " +
        key + "}}}}}");
    return widgetCrd(properties);
  };
  const Json ours = json("{'net': {'ports': [{'port': 80}]}}");
  Json colored = ours;
  colored["color"] = "navy";
  install({with("{'type': 'integer'}", defaultProperties()), widget("blue", colored)});
  applyAs("controller", widget("blue", json("{'net': {'ports': [{'port': 443}]}}")));
  EXPECT_THAT(applying({with("{'x-kubernetes-int-or-string': true}", sizeOnly()), widget("blue", ours)}),
              exitsWith(0));
  EXPECT_EQ(stored()["spec"]["net"]["ports"].size(), 2);
  const Json open = json("{'net': {'type': 'object', 'x-kubernetes-preserve-unknown-fields': true}}");
  EXPECT_THAT(holding(applying({widgetCrd(open), widget("blue", ours)})),
              ElementsAre("field-removed .spec.net.ports"));
}

TEST_F(Values, ADefaultIsStoredBeforeItsFieldFallsUnderTheParentsRules) {
  install({widgetCrd(json("{'net': {'type': 'object'}}"))});
  create(widget("blue", json("{'net': {}}")));
  install({widgetCrd(
      json("{'net': {'type': 'object', 'properties': {'mode': {'type': 'string', 'default': 'Retain'}}}}"))});
  install({widgetCrd(json("{'net': {'type': 'object', 'additionalProperties': {'type': 'string'}}}"))});
  EXPECT_EQ(live(blue)["spec"]["net"]["mode"], "Retain");
}

TEST_F(Values, ANewFieldNeedsNoWatchAndTheResourceFieldsAreNeverNew) {
  const auto with = [&](const std::string& fields) {
    return widgetCrd(
        json("{'ports': {'type': 'array', 'items': {'type': 'object', 'properties': " + fields + "}}}"));
  };
  install({widgetCrd()});
  install({with("{'a': {'type': 'string'}}")});
  createWhole(labelled(widget("blue", json("{'ports': [{'a': 'web'}]}")), "team", "a"));
  Json crd = with("{'a': {'type': 'string'}, 'b': {'type': 'string'}}");
  const std::string lister =
      kubeconfigAllowing({rule("apiextensions.k8s.io", "*", {"*"}), rule("coordination.k8s.io", "*", {"*"}),
                          rule("", "*", {"*"}), rule(group, "*", {"list"})});
  EXPECT_THAT(applying({crd}, {"--kubeconfig", lister}), exitsWith(0));
  crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["metadata"] = {{"type", "object"}};
  EXPECT_THAT(applying({crd}), exitsWith(0));
}

TEST_F(Values, OneCommitRetypesASelectableField) {
  if (plane.minor() < 31) GTEST_SKIP() << "selectable fields came with Kubernetes 1.31";
  const auto selectable = [&](const char* type) {
    Json crd = withProperty("size", {{"type", type}});
    crd["spec"]["versions"][0]["selectableFields"] = json("[{'jsonPath': '.spec.size'}]");
    return crd;
  };
  install({selectable("integer"), blue});
  EXPECT_THAT(applying({selectable("string"), widget("blue", {{"size", "large"}})}), exitsWith(0));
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

class Ratcheting : public ChangeTest {};

TEST_F(Ratcheting, MustGoOnForAnObjectThatIsInvalidAlready) {
  if (plane.minor() < 30) GTEST_SKIP() << "ratcheting came with Kubernetes 1.30";
  const auto specOf = [](Json& version) -> Json& {
    return version["schema"]["openAPIV3Schema"]["properties"]["spec"];
  };
  Json v1 = versionOf("v1", true,
                      json("{'a': {'type': 'string'}, 'b': {'type': 'string'}, 'map': {'type': 'object', "
                           "'additionalProperties': {'type': 'string'}}}"));
  specOf(v1)["x-kubernetes-preserve-unknown-fields"] = true;
  install({crdWith({v1})});
  create(widget("blue", json("{'a': 'x', 'map': {'key': 'y'}}")));
  specOf(v1)["required"] = Json::array({"b"});
  install({crdWith({v1})}, {"--accept", crdName + ":.spec.b"});

  Json undeclared = v1;
  specOf(undeclared)["properties"].erase("a");
  Json untyped = v1;
  specOf(untyped)["properties"]["map"]["additionalProperties"] = true;
  Json defaulting = v1;
  defaulting.update({{"name", "v2"}, {"storage", false}});
  specOf(defaulting)["properties"]["c"] = json("{'type': 'string', 'default': 'z'}");
  for (const Json& crd : {crdWith({undeclared}), crdWith({untyped}), crdWith({v1, defaulting})})
    EXPECT_THAT(holding(applying({crd})), testing::ElementsAre("validation-failed .spec"));
  patch(blue, {{"spec", {{"b", "valid"}}}});
  EXPECT_THAT(apply(), exitsWith(0));
}

}  // namespace
}  // namespace crdsync::test
