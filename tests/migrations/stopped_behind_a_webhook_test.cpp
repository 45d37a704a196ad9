#include <thread>

#include "stopped_migration.h"
#include "support/webhook_server.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;

class StoppedBehindAWebhook : public StoppedMigration {
 protected:
  WebhookServer webhook{plane};
};

TEST_F(StoppedBehindAWebhook, DoesNotServeTheOldVersion) {
  const Json next = webhook.converting(onlyV2(defaultProperties()), "/drop");
  start(webhook.converting(widgetCrd(), "/drop"));
  setSource({next});
  EXPECT_THAT(diff().out, HasSubstr("but no longer serve v1"));
  stopAt(next);
  awaitUnserved();
  patch(plainAsV2(), {{"spec", {{"size", 8}}}});
  expectToFinish(next);
  EXPECT_EQ(stored()["spec"], Json({{"size", 8}}));
}

TEST_F(StoppedBehindAWebhook, TriesTheWebhookAgainBeforeItResumes) {
  plain["spec"]["color"] = "navy";
  start(webhook.converting(widgetCrd(), "/same"));
  stopAt(webhook.converting(onlyV2(defaultProperties()), "/same"));
  awaitUnserved();
  EXPECT_THAT(holding(applying({webhook.converting(onlyV2(defaultProperties()), "/drop")})),
              testing::Contains("lost-in-conversion .spec.color"));
  awaitUnserved();
  expectToFinish(webhook.converting(onlyV2(defaultProperties()), "/same"));
  EXPECT_EQ(stored()["spec"], plain["spec"]);
}

TEST_F(StoppedBehindAWebhook, DoesNotServeTheOldVersionWhileASecondCommitWaits) {
  start(webhook.converting(widgetCrd(), "/drop"));
  stopAt(webhook.converting(onlyV2(defaultProperties()), "/drop"));
  awaitUnserved();
  EXPECT_THAT(applying({webhook.converting(onlyV2(defaultProperties()), "/broken")}), exitsWith(0));
  EXPECT_EQ(annotation(widgetCrd(), "crdsync.io/state"), "Pending");
  awaitUnserved();
  expectToFinish(webhook.converting(onlyV2(defaultProperties()), "/same"));
}

TEST_F(StoppedBehindAWebhook, TakesNoWriteThroughTheOldVersionWhileAThirdOneIsAdded) {
  start(webhook.converting(widgetCrd(), "/drop"));
  stopAt(webhook.converting(onlyV2(defaultProperties()), "/drop"));
  const Json third = webhook.converting(crdWith({versionOf("v3", true, defaultProperties())}), "/drop");
  stopAt(third, {}, "untried", kRehearsal);
  EXPECT_TRUE(eventually([&] { return testing::Value(refusalOf(Json::object()), HasSubstr(kOnlyChecked)); }));
  expectToFinish(third);
}

TEST_F(StoppedBehindAWebhook, ReplacesAWebhookThatBreaksAfterTheLastObjectHasMoved) {
  const Json next = webhook.converting(onlyV2(defaultProperties()), "/same");
  start(webhook.converting(widgetCrd(), "/same"));
  stopAt(next);
  awaitUnserved();
  patch(plainAsV2(), {{"spec", {{"size", 8}}}});
  patch(next, {{"spec", {{"conversion", webhook.converting(next, "/broken")["spec"]["conversion"]}}}});
  expectToFinish(next);
  EXPECT_EQ(stored()["spec"], Json({{"size", 8}}));
}

TEST_F(StoppedBehindAWebhook, PutsABrokenWebhookBackIfItsReplacementLosesAValue) {
  const auto nextWith = [&](const char* converter) {
    return webhook.converting(onlyV2(defaultProperties()), converter);
  };
  plain["spec"]["color"] = "navy";
  start(webhook.converting(widgetCrd(), "/same"));
  stopAt(nextWith("/same"));
  const Json broken = nextWith("/broken")["spec"]["conversion"];
  patch(widgetCrd(), {{"spec", {{"conversion", broken}}}});
  ASSERT_TRUE(eventually([&] { return errorOf([&] { admin.get(pathOf(plainAsV2()), {}); }) != "no error"; }));
  EXPECT_THAT(applying({nextWith("/broken")}).out, HasSubstr("Repair the conversion webhook"));
  EXPECT_THAT(holding(applying({nextWith("/drop")})), testing::Contains("lost-in-conversion .spec.color"));
  EXPECT_EQ(live(widgetCrd())["spec"]["conversion"], broken);
  expectToFinish(nextWith("/same"));
  EXPECT_EQ(stored()["spec"], plain["spec"]);
}

TEST_F(StoppedBehindAWebhook, IsNotSoonResumedByAnAgentThatHasFailedAtIt) {
  start(webhook.converting(widgetCrd(), "/same"));
  stopAt(webhook.converting(onlyV2(), "/same"));
  proxy.setFaults(Json::array({{{"match", kRewrite}, {"fault", "403"}}}));
  const Agent agent(program({"run", "-f", source, "--interval", "100ms", "--kubeconfig", throughProxy}));
  ASSERT_TRUE(eventually([&] { return agent.metric("crdsync_pass_duration_seconds_count") >= 1; }));
  ASSERT_TRUE(contains(proxy.seen("crdsync-migration"), std::string("403"), &ApiProxy::Seen::fault));
  const Json generation = live(widgetCrd())["metadata"]["generation"];
  // Any other failure is retried within a second or two.
  std::this_thread::sleep_for(std::chrono::seconds(6));
  EXPECT_EQ(live(widgetCrd())["metadata"]["generation"], generation);
  EXPECT_THAT(servedVersions(), testing::ElementsAre("v2"));
}

TEST_F(StoppedBehindAWebhook, DoesNotServeAnUnusedVersionThroughANewWebhookThatWasNotTriedWithIt) {
  const Json v1 = versionOf("v1", true, defaultProperties());
  start(webhook.converting(crdWith({v1, versionOf("v1alpha1", false, sizeOnly())}), "/same"));
  const Json next = webhook.converting(
      crdWith({versionOf("v1", false, defaultProperties()), versionOf("v2", true, defaultProperties())}),
      "/stash");
  stopAt(next, {}, "untried", "/v2/.*widgets");
  EXPECT_THAT(servedVersions(), testing::ElementsAre("v1", "v2"));
  expectToFinish(next);
}

TEST_F(StoppedBehindAWebhook, ClosesNoVersionForANewWebhookIfTheRewritesWouldBeRefused) {
  const Json v1 = versionOf("v1", true, defaultProperties());
  start(webhook.converting(crdWith({v1, versionOf("v1alpha1", false, sizeOnly())}), "/same"));
  setSource({webhook.converting(onlyV2(defaultProperties()), "/stash")});
  proxy.setFaults(Json::array({{{"match", kRehearsal}, {"fault", "403"}}}));
  EXPECT_THAT(apply({"--kubeconfig", throughProxy}), exitsWith(3));
  EXPECT_EQ(live(widgetCrd())["metadata"]["generation"], 1);
}

TEST_F(StoppedBehindAWebhook, IsLeftToApplyByMigrate) {
  start(webhook.converting(widgetCrd(), "/same"));
  stopAt(webhook.converting(onlyV2(), "/same"));
  const auto migration = crdsync({"migrate", crdName});
  EXPECT_THAT(migration, exitsWith(3));
  EXPECT_THAT(migration.out, HasSubstr("run `crdsync apply` with a manifest that lacks v1"));
}

TEST_F(StoppedBehindAWebhook, TakesWritesAgainAfterARevert) {
  start(webhook.converting(widgetCrd(), "/same"));
  stopAt(webhook.converting(onlyV2(), "/same"));
  awaitUnserved();
  expectToFinish(webhook.converting(widgetCrd(), "/same"));
  EXPECT_TRUE(eventually([&] { return refusalOf({{"color", "navy"}}) == "no error"; }));
  EXPECT_EQ(stored()["spec"]["color"], "navy");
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
  stopAt(webhook.converting(onlyV2(), "/same"), {}, "revealedVersions", kRehearsal);
  EXPECT_TRUE(eventually([&] { return testing::Value(refusalOf(Json::object()), HasSubstr(kOnlyChecked)); }));
  EXPECT_THAT(refusalOfNew("{'color': 'navy'}"), HasSubstr(kOnlyChecked));
  expectToFinish(webhook.converting(onlyV2(), "/same"));
}

}  // namespace
}  // namespace crdsync::test
