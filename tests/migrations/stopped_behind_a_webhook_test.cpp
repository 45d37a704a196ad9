#include "stopped_migration.h"
#include "support/webhook_server.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;

class StoppedBehindAWebhook : public StoppedMigration {
 protected:
  /// `converter` is a path of the webhook server.
  void stopWith(const std::string& converter, const Json& before, const Json& after) {
    start(webhook.converting(before, converter));
    stopAt(webhook.converting(after, converter));
    awaitSwitch();
  }
  static auto isFenced() { return HasSubstr("this version is being retired"); }

  WebhookServer webhook{plane};
};

TEST_F(StoppedBehindAWebhook, StoresAnUndeclaredValueThatTheWebhookHandsOn) {
  start(webhook.converting(preservingSpec(widgetCrd(sizeOnly())), "/same"));
  stopAt(webhook.converting(onlyV2(), "/same"));
  awaitSwitch();
  ASSERT_EQ(refusalOf({{"shape", "round"}}), "no error");
  EXPECT_THAT(holding(apply()), testing::Contains("unknown-fields-pruned .spec"));
  EXPECT_EQ(storedAfterAWrite(plain)["spec"]["shape"], "round");
}

TEST_F(StoppedBehindAWebhook, JudgesADeclaredValueThatTheWebhookHandsOnUnderItsOwnPath) {
  start(webhook.converting(preservingSpec(widgetCrd()), "/same"));
  patch(plain, {{"spec", {{"color", "navy"}}}});
  expectToFinish(webhook.converting(onlyV2(), "/same"), {"--accept", crdName + ":.spec.color"});
  plain["apiVersion"] = group + "/v2";
  EXPECT_EQ(storedAfterAWrite(plain)["spec"], plain["spec"]);
}

TEST_F(StoppedBehindAWebhook, StoresNoDefaultOfAFieldThatOnlyTheUnusedVersionHad) {
  Json defaulted = sizeOnly();
  defaulted["mode"] = {{"type", "string"}, {"default", "fast"}};
  start(webhook.converting(crdWith({versionOf("v1", true, sizeOnly()), versionOf("v2", false, defaulted)}),
                           "/same"));
  expectToFinish(webhook.converting(onlyV2(), "/same"));
  EXPECT_EQ(stored()["spec"], plain["spec"]);
}

TEST_F(StoppedBehindAWebhook, StoresAValueThatTheWebhookRenamesAndThenHoldsForIt) {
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

TEST_F(StoppedBehindAWebhook, RefusesAFieldThatTheWebhookDrops) {
  stopWith("/drop", widgetCrd(), onlyV2(defaultProperties()));
  EXPECT_THAT(refusalOf({{"color", "navy"}}), isFenced());
  EXPECT_EQ(refusalOf({{"size", 8}}), "no error");
  expectToResumeWithoutChangingTheCrd();
  expectToFinish(webhook.converting(onlyV2(defaultProperties()), "/drop"));
}

TEST_F(StoppedBehindAWebhook, RefusesAFieldThatTheWebhookHandsOnAndTheNewVersionLacks) {
  stopWith("/same", widgetCrd(), onlyV2());
  EXPECT_THAT(refusalOf({{"color", "navy"}}), isFenced());
  expectToFinish(webhook.converting(widgetCrd(), "/same"));
  EXPECT_TRUE(eventually([&] { return refusalOf({{"color", "navy"}}) == "no error"; }));
}

TEST_F(StoppedBehindAWebhook, TakesAFieldThatTheWebhookRenamesThoughNoObjectHasIt) {
  stopWith("/convert", widgetCrd(),
           onlyV2(json("{'size': {'type': 'integer'}, 'colour': {'type': 'string'}}")));
  EXPECT_EQ(refusalOf({{"color", "navy"}}), "no error");
  EXPECT_EQ(stored()["spec"]["colour"], "navy");
}

TEST_F(StoppedBehindAWebhook, RefusesAnUndeclaredValueInAnObjectThatTheWebhookRenames) {
  Json color = json("{'type': 'object', 'properties': {'a': {'type': 'string'}}}");
  const Json next = onlyV2({{"size", {{"type", "integer"}}}, {"colour", color}});
  color["x-kubernetes-preserve-unknown-fields"] = true;
  plain["spec"]["color"] = {{"a", "x"}};
  stopWith("/convert", withProperty("color", color), next);
  EXPECT_THAT(refusalOf(json("{'color': {'b': 'y'}}")), isFenced());
  expectToResumeWithoutChangingTheCrd();
  expectToFinish(webhook.converting(next, "/convert"));
  EXPECT_EQ(stored()["spec"], json("{'size': 7, 'colour': {'a': 'x'}}"));
}

TEST_F(StoppedBehindAWebhook, RefusesOnlyTheValuesThatTheWebhookLosesOrFailsOn) {
  const Json properties = json(
      "{'size': {'type': 'integer'}, 'port': {'type': 'integer'}, 'color': {'type': 'string', "
      "'nullable': true}, 'mode': {'type': 'string', 'enum': ['fast', 'legacy']}}");
  stopWith("/known", widgetCrd(properties), onlyV2(properties));
  for (const char* spec : {"{'mode': 'legacy'}", "{'color': null}", "{'port': 80}"})
    EXPECT_THAT(refusalOfNew(spec), isFenced()) << spec;
  EXPECT_EQ(refusalOfNew("{'size': 1, 'color': 'navy', 'mode': 'fast'}"), "no error");
  expectToFinish(webhook.converting(onlyV2(properties), "/known"));
}

TEST_F(StoppedBehindAWebhook, RefusesTheShapesThatNoObjectHasShownToBeLost) {
  const Json properties = json(
      "{'size': {'type': 'integer'}, 'note': {'type': 'string'}, 'port': {'x-kubernetes-int-or-string': "
      "true}, "
      "'hosts': {'type': 'array', 'items': {'type': 'string'}}}");
  plain["spec"] = json("{'size': 7, 'note': 'none', 'port': 80, 'hosts': ['a']}");
  stopWith("/simplify", widgetCrd(properties), onlyV2(properties));
  for (const char* spec :
       {"{'note': 'precious'}", "{'port': 'http'}", "{'hosts': ['a', 'b']}", "{'size': 0}"})
    EXPECT_THAT(refusalOf(json(spec)), isFenced()) << spec;
  EXPECT_EQ(refusalOf(json("{'size': 1, 'port': 81, 'hosts': ['b']}")), "no error");
  expectToResumeWithoutChangingTheCrd();
  expectToFinish(webhook.converting(onlyV2(properties), "/simplify"));
}

TEST_F(StoppedBehindAWebhook, RefusesWhatIsLostInPartButNotWhatIsOnlySorted) {
  const Json properties = json(
      "{'size': {'type': 'integer'}, 'timeout': {'type': 'integer'}, 'ratio': {'type': 'number', 'minimum': "
      "1}, "
      "'extra': {'x-kubernetes-preserve-unknown-fields': true}, "
      "'tls': {'type': 'object', 'properties': {'secret': {'type': 'string'}}}, "
      "'nodes': {'type': 'array', 'x-kubernetes-list-type': 'set', 'items': {'type': 'string'}}, "
      "'ports': {'type': 'array', 'items': {'type': 'object', 'properties': {'protocol': {'type': "
      "'string'}}}}}");
  plain["spec"] = json("{'timeout': -1, 'nodes': ['node1', 'node2'], 'ports': [{'protocol': 'tcp'}]}");
  stopWith("/flatten", widgetCrd(properties), onlyV2(properties));
  for (const char* spec : {"{'timeout': 5}", "{'ratio': 1.5}", "{'extra': 'text'}", "{'tls': {}}",
                           "{'ports': [{'protocol': 'tcp'}, {'protocol': 'udp'}]}"})
    EXPECT_THAT(refusalOf(json(spec)), isFenced()) << spec;
  EXPECT_EQ(refusalOf(json(
                "{'nodes': ['node3', 'node1'], 'tls': {'secret': 'a'}, 'ports': [{'protocol': 'udp'}]}")),
            "no error");
}

TEST_F(StoppedBehindAWebhook, TakesWritesThoughTheWebhookFailsOnASpecThatIsNoObject) {
  Json open = widgetCrd();
  open["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
      json("{'type': 'object', 'x-kubernetes-preserve-unknown-fields': true}");
  stopWith("/convert", open, onlyV2());
  EXPECT_EQ(refusalOf({{"size", 8}}), "no error");
  expectToFinish(webhook.converting(onlyV2(), "/convert"));
}

TEST_F(StoppedBehindAWebhook, RefusesEveryFieldIfThereIsNoObjectToMakeSamplesFrom) {
  install({webhook.converting(widgetCrd(), "/same")});
  stopAt(webhook.converting(onlyV2(), "/same"));
  EXPECT_THAT(webhook.calls(), testing::IsEmpty());
  // A dry run, since the server may use the old schema a moment longer.
  const kube::Request creation{.method = "PATCH",
                               .path = pathOf(blue) + "?fieldManager=someone&dryRun=All",
                               .body = blue.dump(),
                               .contentType = "application/apply-patch+yaml"};
  EXPECT_TRUE(
      eventually([&] { return testing::Value(errorOf([&] { admin.call(creation, {}); }), isFenced()); }));
  expectToFinish(webhook.converting(onlyV2(), "/same"));
}

TEST_F(StoppedBehindAWebhook, RefusesADefaultThatWouldComeBackAsAnotherValue) {
  const auto withDefault = [](bool value) {
    Json properties = json("{'size': {'type': 'integer'}, 'note': {'type': 'string'}}");
    properties["paused"] = {{"type", "boolean"}, {"default", value}};
    return properties;
  };
  plain["spec"]["paused"] = true;
  stopWith("/simplify", widgetCrd(withDefault(false)), onlyV2(withDefault(true)));
  EXPECT_THAT(refusalOf({{"paused", false}}), isFenced());
}

TEST_F(StoppedBehindAWebhook, RefusesANewKeyOfAMapThatBecomesAnObject) {
  plain["spec"]["color"] = {{"red", "1"}};
  stopWith("/convert",
           withProperty("color", json("{'type': 'object', 'additionalProperties': {'type': 'string'}}")),
           onlyV2(json("{'size': {'type': 'integer'}, 'colour': {'type': 'object', 'properties': {'red': "
                       "{'type': 'string'}}}}")));
  EXPECT_THAT(refusalOf(json("{'color': {'blue': '2'}}")), isFenced());
}

TEST_F(StoppedBehindAWebhook, RefusesAnUndeclaredValueThatMeetsASchemaAfterItsRenaming) {
  Json color = json("{'type': 'object', 'x-kubernetes-preserve-unknown-fields': true}");
  const Json before = withProperty("color", color);
  color["properties"] = json("{'shade': {'type': 'object'}}");
  stopWith("/convert", before, onlyV2({{"size", {{"type", "integer"}}}, {"colour", color}}));
  EXPECT_THAT(refusalOf(json("{'color': {'shade': {'dark': true}}}")), isFenced());
}

TEST_F(StoppedBehindAWebhook, IsNotHeldByTheNullThatAProgramPutsIntoEmbeddedMetadata) {
  Json part = json("{'type': 'object', 'x-kubernetes-preserve-unknown-fields': true}");
  plain["spec"]["part"] = json("{'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'name': 'a'}}");
  start(webhook.converting(withProperty("part", part), "/stamp"));
  part["x-kubernetes-embedded-resource"] = true;
  expectToFinish(webhook.converting(onlyV2({{"size", {{"type", "integer"}}}, {"part", part}}), "/stamp"));
}

TEST_F(StoppedBehindAWebhook, RefusesEveryWriteIfTheWebhookDropsUndeclaredFieldsAtTheTopLevel) {
  Json open = widgetCrd();
  open["spec"]["versions"][0]["subresources"] = {{"status", Json::object()}};
  open["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-preserve-unknown-fields"] = true;
  start(webhook.converting(open, "/known"));
  stopAt(webhook.converting(onlyV2(), "/known"));
  EXPECT_TRUE(eventually([&] {
    return testing::Value(
        errorOf([&] { patch(plain, {{"metadata", {{"labels", {{"try", randomHex(4)}}}}}}); }), isFenced());
  }));
  EXPECT_THAT(errorOf([&] { patch(plain, {{"extra", 1}}); }), isFenced());
  EXPECT_THAT(errorOf([&] { setStatus(plain, {{"ready", true}}); }), isFenced());
  expectToFinish(webhook.converting(onlyV2(), "/known"));
}

TEST_F(StoppedBehindAWebhook, StoresAnUndeclaredObjectWhereTheNewVersionHasAString) {
  stopWith("/same", preservingSpec(widgetCrd(sizeOnly())), onlyV2(defaultProperties()));
  EXPECT_THAT(refusalOfNew("{'color': null}"), isFenced());
  ASSERT_EQ(refusalOf(json("{'color': {'name': 'navy'}}")), "no error");
  EXPECT_THAT(apply(), exitsWith(3));
  EXPECT_EQ(storedAfterAWrite(plain)["spec"]["color"], json("{'name': 'navy'}"));
}

TEST_F(StoppedBehindAWebhook, LetsClientsGoOnSendingAValueWhoseLossWasAccepted) {
  start(webhook.converting(widgetCrd(), "/drop"));
  patch(plain, {{"spec", {{"color", "navy"}}}});
  stopAt(webhook.converting(onlyV2(), "/drop"), {"--accept", crdName + ":.spec.color"});
  awaitSwitch();
  EXPECT_EQ(refusalOf({{"color", "red"}}), "no error");
}

TEST_F(StoppedBehindAWebhook, RefusesWritesThroughAVersionThatIsServedOnlyToBeChecked) {
  const auto withV1 = [&](const Json& v1) {
    return webhook.converting(crdWith({v1, versionOf("v2", true, sizeOnly())}), "/same");
  };
  start(webhook.converting(widgetCrd(), "/same"));
  install({withV1(versionOf("v1", false, defaultProperties()))});
  install({withV1(unserved(versionOf("v1", false, defaultProperties())))});
  ASSERT_TRUE(eventually([&] { return refusalOf({{"size", 7}}) != "no error"; }));
  stopAt(webhook.converting(onlyV2(), "/same"), {}, "revealedVersions");
  const auto isRefused = testing::AnyOf(HasSubstr("crdsync is removing this field"), isFenced());
  EXPECT_TRUE(eventually([&] { return testing::Value(refusalOf({{"color", "navy"}}), isRefused); }));
  expectToFinish(webhook.converting(onlyV2(), "/same"));
}

}  // namespace
}  // namespace crdsync::test
