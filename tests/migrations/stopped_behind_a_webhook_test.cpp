#include "stopped_migration.h"
#include "support/webhook_server.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;

class StoppedBehindAWebhook : public StoppedMigration {
 protected:
  [[nodiscard]] Json plainAsV2() const {
    Json object = plain;
    object["apiVersion"] = group + "/v2";
    return object;
  }

  WebhookServer webhook{plane};
};

TEST_F(StoppedBehindAWebhook, RefusesEveryWriteThroughTheOldVersion) {
  const auto dropping = [&](Json crd) {
    Json& version = crd["spec"]["versions"][0];
    version["subresources"] = json(
        "{'status': {}, 'scale': {'specReplicasPath': '.spec.size', 'statusReplicasPath': '.status.size'}}");
    version["schema"]["openAPIV3Schema"]["properties"]["status"] =
        json("{'type': 'object', 'x-kubernetes-preserve-unknown-fields': true}");
    return webhook.converting(crd, "/drop");
  };
  const Json next = dropping(onlyV2(defaultProperties()));
  start(dropping(widgetCrd()));
  setSource({next});
  EXPECT_THAT(diff().out, HasSubstr("refuse writes through v1"));
  stopAt(next);
  awaitReadOnly();
  const kube::Request scaling{.method = "PATCH",
                              .path = pathOf(plain) + "/scale",
                              .body = R"({"spec": {"replicas": 2}})",
                              .contentType = "application/merge-patch+json"};
  for (const std::string& refusal :
       {refusalOf({{"color", "navy"}}), refusalOfNew("{'color': 'navy'}"),
        errorOf([&] { admin.call(scaling, {}); }), errorOf([&] { setStatus(plain, {{"ready", true}}); }),
        errorOf([&] { patch(plain, json("{'metadata': {'labels': {'a': 'b'}}}")); })})
    EXPECT_THAT(refusal, HasSubstr(kReadOnly));

  patch(plainAsV2(), {{"spec", {{"size", 8}}}});
  EXPECT_EQ(live(plain)["spec"], Json({{"size", 8}}));
  expectToResumeWithoutChangingTheCrd();
  expectToFinish(next);
  EXPECT_EQ(stored()["spec"], Json({{"size", 8}}));
}

TEST_F(StoppedBehindAWebhook, TakesWritesAgainAfterARevert) {
  start(webhook.converting(widgetCrd(), "/same"));
  stopAt(webhook.converting(onlyV2(), "/same"));
  awaitReadOnly();
  expectToFinish(webhook.converting(widgetCrd(), "/same"));
  EXPECT_TRUE(eventually([&] { return refusalOf({{"color", "navy"}}) == "no error"; }));
  EXPECT_EQ(stored()["spec"]["color"], "navy");
}

TEST_F(StoppedBehindAWebhook, TakesWritesThatConvertAsTheyDidBefore) {
  const Json renamed = json("{'colour': {'type': 'string'}, 'size': {'type': 'integer'}}");
  start(webhook.converting(widgetCrd(), "/convert"));
  install({webhook.converting(
      crdWith({versionOf("v1", false, defaultProperties()), versionOf("v2", true, renamed)}), "/convert")});
  stopAt(webhook.converting(onlyV2(renamed), "/convert"));
  ASSERT_EQ(refusalOf({{"color", "navy"}}), "no error");
  EXPECT_EQ(live(widgetCrd())["spec"]["versions"][1]["schema"], widgetCrd()["spec"]["versions"][0]["schema"]);
  expectToFinish(webhook.converting(onlyV2(renamed), "/convert"));
  EXPECT_EQ(stored()["spec"]["colour"], "navy");
}

TEST_F(StoppedBehindAWebhook, MigratesThoughTheNewCrdServesNoVersion) {
  start(webhook.converting(widgetCrd(), "/same"));
  expectToFinish(webhook.converting(crdWith({unserved(versionOf("v2", true, defaultProperties()))}), "/same"),
                 {"--accept", crdName + ":no-version-served"});
  EXPECT_EQ(stored()["apiVersion"], group + "/v2");
  EXPECT_EQ(stored()["spec"], plain["spec"]);
}

TEST_F(StoppedBehindAWebhook, JudgesADeclaredValueThatTheWebhookHandsOnUnderItsOwnPath) {
  start(webhook.converting(preservingSpec(widgetCrd()), "/same"));
  patch(plain, {{"spec", {{"color", "navy"}}}});
  expectToFinish(webhook.converting(onlyV2(), "/same"), {"--accept", crdName + ":.spec.color"});
  EXPECT_EQ(storedAfterAWrite(plainAsV2())["spec"], plain["spec"]);
}

TEST_F(StoppedBehindAWebhook, StoresNoDefaultOfAFieldThatOnlyTheUnusedVersionHad) {
  Json defaulted = sizeOnly();
  defaulted["mode"] = {{"type", "string"}, {"default", "fast"}};
  start(webhook.converting(crdWith({versionOf("v1", true, sizeOnly()), versionOf("v2", false, defaulted)}),
                           "/same"));
  expectToFinish(webhook.converting(onlyV2(), "/same"));
  EXPECT_EQ(stored()["spec"], plain["spec"]);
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
  const auto isRefused = testing::AnyOf(HasSubstr(kOnlyChecked), HasSubstr(kReadOnly));
  EXPECT_TRUE(eventually([&] { return testing::Value(refusalOf({{"color", "navy"}}), isRefused); }));
  expectToFinish(webhook.converting(onlyV2(), "/same"));
}

}  // namespace
}  // namespace crdsync::test
