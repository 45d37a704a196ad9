#include "support/api_proxy.h"
#include "support/change_test.h"
#include "support/webhook_server.h"

namespace crdsync::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// crdsync is killed while it retires v1, and clients go on writing through v1 with nobody watching.
class StoppedMigration : public ChangeTest {
 protected:
  /// An apply that never gets to rewrite an object.
  Command stallingApply(const Json& crd, std::vector<std::string> flags = {}) {
    setSource({crd});
    proxy.setFaults(Json::array({{{"match", "fieldManager=crdsync-migration$"}, {"fault", "stall"}}}));
    flags.insert(flags.begin(), {"apply", "-f", source, "--kubeconfig", throughProxy});
    return program(flags);
  }
  void stopAt(const Json& crd, const std::vector<std::string>& flags = {},
              const std::string& note = "retiring") {
    {
      const Process killed(stallingApply(crd, flags));
      ASSERT_TRUE(
          eventually([&] { return annotation(crd, "crdsync.io/upgrade").find(note) != std::string::npos; }));
    }
    kubectl({"delete", "lease", "-n", ns, "crdsync-default"});
  }
  void start(const Json& crd) {
    install({crd});
    create(plain);
  }
  /// Waits until the server stores as v2, and so uses the schemas that were left.
  void awaitSwitch() {
    int attempt = 0;
    ASSERT_TRUE(eventually([&] {
      errorOf([&] { patch(plain, {{"metadata", {{"labels", {{"try", std::to_string(++attempt)}}}}}}); });
      return stored()["apiVersion"] == group + "/v2";
    }));
  }
  std::string refusalOf(const Json& spec) {
    return errorOf([&] { patch(plain, {{"spec", spec}}); });
  }
  [[nodiscard]] Json onlyV2(const Json& properties = sizeOnly()) const {
    return crdWith({versionOf("v2", true, properties)});
  }
  static Json preservingSpec(Json crd) {
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
       ["x-kubernetes-preserve-unknown-fields"] = true;
    return crd;
  }
  void expectToFinish(const Json& crd, const std::vector<std::string>& flags = {}) {
    EXPECT_THAT(applying({crd}, flags), exitsWith(0));
    EXPECT_EQ(live(crd)["spec"]["versions"], crd["spec"]["versions"]);
  }

  Json plain = widget("plain", {{"size", 7}});
  ApiProxy proxy{plane};
  std::string throughProxy = kubeconfigWith(nullptr, {{"server", proxy.url()}});
};

TEST_F(StoppedMigration, RefusesAValueThatTheNewVersionWouldDrop) {
  start(widgetCrd());
  stopAt(onlyV2());
  awaitSwitch();
  EXPECT_THAT(refusalOf({{"color", "navy"}}), HasSubstr("this version is being retired"));
  EXPECT_EQ(refusalOf({{"size", 8}}), "no error");
  expectToFinish(onlyV2());
  EXPECT_EQ(stored()["spec"], Json({{"size", 8}}));
}

TEST_F(StoppedMigration, RefusesAFractionThatTheServerWouldRoundToTheDefault) {
  start(withProperty("ratio", {{"type", "number"}, {"default", 0}}));
  stopAt(onlyV2());
  awaitSwitch();
  for (const double ratio : {0.5, -0.5}) EXPECT_THAT(refusalOf({{"ratio", ratio}}), HasSubstr("spec.ratio"));
  EXPECT_EQ(refusalOf({{"ratio", 0}}), "no error");
  expectToFinish(onlyV2());
}

TEST_F(StoppedMigration, TakesTheValueAgainAfterARevert) {
  start(widgetCrd());
  stopAt(onlyV2());
  expectToFinish(widgetCrd());
  EXPECT_TRUE(eventually([&] { return refusalOf({{"color", "navy"}}) == "no error"; }));
  EXPECT_EQ(stored()["spec"]["color"], "navy");
}

TEST_F(StoppedMigration, TakesTheValueOnceTheNewVersionHasTheField) {
  start(widgetCrd());
  stopAt(onlyV2());
  awaitSwitch();
  const Process resumed(stallingApply(onlyV2(defaultProperties())));
  EXPECT_TRUE(eventually([&] { return refusalOf({{"color", "navy"}}) == "no error"; }));
  EXPECT_EQ(stored()["spec"]["color"], "navy");
}

TEST_F(StoppedMigration, LetsClientsGoOnSendingAValueWhoseLossWasAccepted) {
  const std::vector<std::string> accepting = {"--accept", crdName + ":.spec.color"};
  start(widgetCrd());
  patch(plain, {{"spec", {{"color", "navy"}}}});
  stopAt(onlyV2(), accepting);
  awaitSwitch();
  EXPECT_EQ(refusalOf({{"color", "red"}}), "no error");
  expectToFinish(onlyV2(), accepting);
}

TEST_F(StoppedMigration, RefusesAnObjectWhereTheNewVersionHasAString) {
  start(withProperty("color", json("{'type': 'object', 'properties': {'name': {'type': 'string'}}}")));
  stopAt(onlyV2(defaultProperties()));
  awaitSwitch();
  EXPECT_THAT(refusalOf(json("{'color': {'name': 'navy'}}")), HasSubstr("must be of type string"));
  expectToFinish(onlyV2(defaultProperties()));
}

TEST_F(StoppedMigration, AlsoIfTheOldVersionHasNoSchema) {
  Json open = widgetCrd();
  open["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
      json("{'type': 'object', 'x-kubernetes-preserve-unknown-fields': true}");
  const Json typed =
      onlyV2(json("{'size': {'type': 'integer'}, 'color': {'type': 'string'}, 'tags': {'type': 'array', "
                  "'items': {'type': "
                  "'string'}}, 'labels': {'type': 'object', 'additionalProperties': {'type': 'string'}}}"));
  start(open);
  stopAt(typed);
  awaitSwitch();
  for (const char* spec :
       {"{'color': {'name': 'navy'}}", "{'tags': [{'a': 1}]}", "{'labels': {'a': {'b': 1}}}"})
    EXPECT_THAT(refusalOf(json(spec)), HasSubstr("must be of type string")) << spec;
  EXPECT_EQ(refusalOf({{"color", "navy"}}), "no error");
  expectToFinish(typed);
  EXPECT_EQ(stored()["spec"], json("{'size': 7, 'color': 'navy'}"));
}

TEST_F(StoppedMigration, ResumesWithoutChangingTheCrd) {
  start(widgetCrd());
  stopAt(onlyV2());
  const Json generation = live(widgetCrd())["metadata"]["generation"];
  proxy.setFaults(Json::array({{{"match", "fieldManager=crdsync-migration$"}, {"fault", "500"}}}));
  EXPECT_THAT(apply({"--kubeconfig", throughProxy, "--timeout", "5s"}), exitsWith(2));
  EXPECT_EQ(live(widgetCrd())["metadata"]["generation"], generation);
}

TEST_F(StoppedMigration, IsNotHeldByADefaultThatTheMigrationItselfStores) {
  start(withProperty("options", json("{'type': 'object', 'x-kubernetes-preserve-unknown-fields': true, "
                                     "'properties': {'depth': {'type': 'integer', 'default': 1}}}")));
  Json properties = sizeOnly();
  properties["options"] = json("{'type': 'object', 'default': {}}");
  expectToFinish(onlyV2(properties));
}

TEST_F(StoppedMigration, StillProtectsAValueInAListThatItTookFromItsOwner) {
  const auto withPorts = [&](const char* version, const char* fields) {
    const Json items = {{"type", "object"}, {"properties", json(fields)}};
    return crdWith({versionOf(version, true, {{"ports", {{"type", "array"}, {"items", items}}}})});
  };
  install({withPorts("v1", "{'protocol': {'type': 'string', 'default': 'TCP'}}")});
  applyAs("alice", widget("plain", json("{'ports': [{'protocol': 'TCP'}]}")));
  expectToFinish(withPorts(
      "v2",
      "{'protocol': {'type': 'string', 'default': 'TCP'}, 'weight': {'type': 'integer', 'default': 1}}"));
  EXPECT_THAT(holding(applying({withPorts("v2", "{'weight': {'type': 'integer', 'default': 1}}")})),
              ElementsAre("field-removed .spec.ports[*].protocol"));
}

TEST_F(StoppedMigration, StoresAnUndeclaredValueThatTheWebhookHandsOn) {
  const WebhookServer webhook{plane};
  start(webhook.converting(preservingSpec(widgetCrd(sizeOnly())), "/same"));
  stopAt(webhook.converting(onlyV2(), "/same"));
  awaitSwitch();
  ASSERT_EQ(refusalOf({{"shape", "round"}}), "no error");
  EXPECT_THAT(holding(apply()), testing::Contains("unknown-fields-pruned .spec"));
  EXPECT_EQ(storedAfterAWrite(plain)["spec"]["shape"], "round");
}

TEST_F(StoppedMigration, JudgesADeclaredValueThatTheWebhookHandsOnUnderItsOwnPath) {
  const WebhookServer webhook{plane};
  start(webhook.converting(preservingSpec(widgetCrd()), "/same"));
  patch(plain, {{"spec", {{"color", "navy"}}}});
  expectToFinish(webhook.converting(onlyV2(), "/same"), {"--accept", crdName + ":.spec.color"});
  plain["apiVersion"] = group + "/v2";
  EXPECT_EQ(storedAfterAWrite(plain)["spec"], plain["spec"]);
}

TEST_F(StoppedMigration, StoresNoDefaultOfAFieldThatOnlyTheUnusedVersionHad) {
  const WebhookServer webhook{plane};
  Json defaulted = sizeOnly();
  defaulted["mode"] = {{"type", "string"}, {"default", "fast"}};
  start(webhook.converting(crdWith({versionOf("v1", true, sizeOnly()), versionOf("v2", false, defaulted)}),
                           "/same"));
  expectToFinish(webhook.converting(onlyV2(), "/same"));
  EXPECT_EQ(stored()["spec"], plain["spec"]);
}

TEST_F(StoppedMigration, DropsASelectorOfTheOldVersionWhoseFieldBecomesAnObject) {
  Json selectable = widgetCrd();
  selectable["spec"]["versions"][0]["selectableFields"] = json("[{'jsonPath': '.spec.color'}]");
  start(selectable);
  expectToFinish(onlyV2(json("{'size': {'type': 'integer'}, 'color': {'type': 'object'}}")));
}

TEST_F(StoppedMigration, StoresAnUndeclaredValueAndThenHoldsForIt) {
  start(preservingSpec(withProperty("color", {{"type", "string"}, {"default", "grey"}})));
  stopAt(onlyV2());
  awaitSwitch();
  ASSERT_EQ(refusalOf({{"shape", "round"}}), "no error");
  EXPECT_THAT(holding(apply()), ElementsAre("unknown-fields-pruned .spec"));
  EXPECT_EQ(storedAfterAWrite(plain)["spec"]["shape"], "round");
  ASSERT_EQ(refusalOf({{"shape", nullptr}}), "no error");
  expectToFinish(onlyV2());
}

TEST_F(StoppedMigration, StoresAValueThatTheWebhookRenamesAndThenHoldsForIt) {
  const WebhookServer webhook{plane};
  const auto converting = [&](const std::vector<Json>& versions) {
    return webhook.converting(crdWith(versions), "/convert");
  };
  const Json renamed = json("{'colour': {'type': 'string'}, 'size': {'type': 'integer'}}");
  start(converting({versionOf("v1", true, defaultProperties()), versionOf("v2", false, renamed)}));
  stopAt(converting({versionOf("v2", true, sizeOnly())}));
  awaitSwitch();
  ASSERT_EQ(refusalOf({{"color", "navy"}}), "no error");
  EXPECT_THAT(holding(apply()), testing::Contains("field-removed .spec.colour"));
  EXPECT_EQ(storedAfterAWrite(plain)["spec"]["colour"], "navy");
  ASSERT_EQ(refusalOf({{"color", nullptr}}), "no error");
  expectToFinish(converting({versionOf("v2", true, sizeOnly())}));
}

TEST_F(StoppedMigration, RefusesSuchAValueInAVersionThatIsServedOnlyToBeChecked) {
  start(widgetCrd());
  install({crdWith({versionOf("v1", false, defaultProperties()), versionOf("v2", true, sizeOnly())})});
  install(
      {crdWith({unserved(versionOf("v1", false, defaultProperties())), versionOf("v2", true, sizeOnly())})});
  ASSERT_TRUE(eventually([&] { return refusalOf({{"size", 7}}) != "no error"; }));
  stopAt(onlyV2(), {}, "revealedVersions");
  awaitSwitch();
  EXPECT_THAT(refusalOf({{"color", "navy"}}), HasSubstr("crdsync is removing this field"));
  expectToFinish(onlyV2());
}

}  // namespace
}  // namespace crdsync::test
