#include "stopped_migration.h"
#include "support/webhook_server.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// An object is stored as v1, new ones are stored as v2, and the webhook between them has broken.
class BrokenWebhook : public StoppedMigration {
 protected:
  static constexpr const char* kReadOnly = "read-only until crdsync has tried its new conversion webhook";

  void SetUp() override {
    plain["spec"]["color"] = "navy";
    start(webhook.converting(widgetCrd(), "/same"));
    install({both("/same")});
    patch(widgetCrd(), {{"spec", {{"conversion", broken}}}});
    ASSERT_TRUE(eventually([&] { return !isReadableAsV2(); }));
  }

  [[nodiscard]] Json both(const char* converter, const Json& properties = defaultProperties()) const {
    return webhook.converting(
        crdWith({versionOf("v1", false, properties), versionOf("v2", true, properties)}), converter);
  }
  bool isReadableAsV2() {
    return errorOf([&] { admin.get(pathOf(plainAsV2()), {}); }) == "no error";
  }
  /// The first write of the CRD is the last, so the replacement stays in place.
  void stopWhileTrying(const Json& crd) {
    setSource({crd});
    proxy.setFaults(
        Json::array({{{"match", "^PATCH .*/customresourcedefinitions/(?!.*dryRun)"}, {"fault", "gate"}}}));
    {
      const Process killed(program({"apply", "-f", source, "--kubeconfig", throughProxy}));
      ASSERT_TRUE(
          eventually([&] { return contains(proxy.seen(), std::string("gate"), &ApiProxy::Seen::fault); }));
      proxy.setFaults(Json::array({{{"match", "."}, {"fault", "stall"}}}));
      ASSERT_TRUE(eventually([&] { return isReadableAsV2(); }));
    }
    kubectl({"delete", "lease", "-n", ns, "crdsync-default"});
  }
  void expectAsBefore() {
    EXPECT_EQ(live(widgetCrd())["spec"]["conversion"], broken);
    EXPECT_EQ(live(widgetCrd())["spec"]["versions"], both("/same")["spec"]["versions"]);
    EXPECT_THAT(annotation(widgetCrd(), "crdsync.io/upgrade"), Not(HasSubstr("brokenConversion")));
    EXPECT_EQ(stored()["spec"], plain["spec"]);
  }

  WebhookServer webhook{plane};
  Json broken = both("/broken")["spec"]["conversion"];
};

TEST_F(BrokenWebhook, LetsNoWriteThroughItsReplacementBeforeThatIsTried) {
  stopWhileTrying(both("/drop"));
  EXPECT_THAT(refusalOf({{"size", 8}}), HasSubstr(kReadOnly));
  EXPECT_THAT(errorOf([&] { storedAfterAWrite(plainAsV2()); }), HasSubstr(kReadOnly));
  EXPECT_THAT(refusalOfNew("{'color': 'navy'}"), HasSubstr(kReadOnly));
  EXPECT_THAT(holding(apply()), testing::Contains("lost-in-conversion .spec.color"));
  expectAsBefore();
}

TEST_F(BrokenWebhook, IsReplacedByThePassAfterAKill) {
  stopWhileTrying(both("/same"));
  expectToFinish(both("/same"));
  EXPECT_TRUE(eventually([&] { return refusalOf({{"size", 8}}) == "no error"; }));
  EXPECT_EQ(stored()["spec"], Json({{"color", "navy"}, {"size", 8}}));
}

TEST_F(BrokenWebhook, IsReplacedByTheCommitThatRetiresAVersion) {
  expectToFinish(webhook.converting(onlyV2(defaultProperties()), "/same"));
  EXPECT_EQ(stored()["spec"], plain["spec"]);
}

TEST_F(BrokenWebhook, IsReplacedByTheCommitThatChangesADefault) {
  const auto withDefault = [&](const char* converter, const char* mode) {
    Json properties = defaultProperties();
    properties["mode"] = {{"type", "string"}, {"default", mode}};
    return both(converter, properties);
  };
  applyElsewhere(withDefault("/broken", "slow"));
  expectToFinish(withDefault("/same", "fast"));
  EXPECT_EQ(stored()["spec"]["mode"], "slow");
}

TEST_F(BrokenWebhook, ComesBackIfTheChangeIsHeldForAnotherReason) {
  const Result held = applying({both("/same", sizeOnly())});
  EXPECT_THAT(holding(held), testing::Contains("field-removed .spec.color"));
  EXPECT_THAT(held.message(crdName), HasSubstr("has its previous webhook again"));
  expectAsBefore();
}

TEST_F(BrokenWebhook, ComesBackIfOnlyTheApiServerGetsAnswersFromItsReplacement) {
  EXPECT_THAT(applying({both("/drop/mute")}).message(crdName), HasSubstr("has its previous webhook again"));
  expectAsBefore();
  expectToFinish(both("/same/mute"), {"--accept", crdName + ":conversion-untried"});
}

TEST_F(BrokenWebhook, ComesBackIfTheCrdLeavesTheSource) {
  stopWhileTrying(both("/drop"));
  EXPECT_THAT(applying({configMap("other")}).message(crdName), HasSubstr("has its previous webhook again"));
  expectAsBefore();
}

TEST_F(BrokenWebhook, StaysUntilItsReplacementAnswers) {
  const Json generation = live(widgetCrd())["metadata"]["generation"];
  webhook.stop();
  const Result held = applying({both("/same")});
  EXPECT_THAT(held, exitsWith(3));
  EXPECT_THAT(held.message(crdName), HasSubstr("The manifest's webhook can't be called either"));
  EXPECT_EQ(live(widgetCrd())["metadata"]["generation"], generation);
  webhook.start();
  expectToFinish(both("/same"));
}

}  // namespace
}  // namespace crdsync::test
