#include <csignal>
#include <functional>
#include <thread>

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
  /// Lets the apply write the CRD once, which puts the replacement in place. Its later requests meet `fault`.
  void interruptWhileTrying(const Json& crd, const Json& fault,
                            const std::function<void(Process&)>& interrupt) {
    setSource({crd});
    proxy.setFaults(
        Json::array({{{"match", "^PATCH .*/customresourcedefinitions/(?!.*dryRun)"}, {"fault", "gate"}}}));
    Process running(program({"apply", "-f", source, "--kubeconfig", throughProxy}));
    ASSERT_TRUE(
        eventually([&] { return contains(proxy.seen(), std::string("gate"), &ApiProxy::Seen::fault); }));
    proxy.setFaults(Json::array({fault}));
    ASSERT_TRUE(eventually([&] { return isReadableAsV2(); }));
    interrupt(running);
  }
  void stopWhileTrying(const Json& crd) {
    interruptWhileTrying(crd, {{"match", "."}, {"fault", "stall"}}, [](Process&) {});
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
  const Result held = applying({both("/drop/mute")});
  EXPECT_THAT(held, exitsWith(3));
  EXPECT_THAT(held.message(crdName), HasSubstr("has its previous webhook again"));
  expectAsBefore();
  expectToFinish(both("/same/mute"), {"--accept", crdName + ":conversion-untried"});
}

TEST_F(BrokenWebhook, ComesBackIfTheCrdLeavesTheSource) {
  stopWhileTrying(both("/drop"));
  EXPECT_THAT(applying({configMap("other")}).message(crdName), HasSubstr("has its previous webhook again"));
  expectAsBefore();
}

TEST_F(BrokenWebhook, LetsNoWriteThroughAVersionThatGoesOnceItIsReplaced) {
  // Only an object that is stored as v2 has a color, and a list through v1 does not show it.
  Json colorless = stored();
  colorless["spec"].erase("color");
  plane.storeAll({{fmt::format("{}/widgets/{}/plain", group, ns), colorless}});
  const Json tinted = widget("tinted", {{"color", "navy"}}, "v2");
  create(tinted);
  const Json next = webhook.converting(onlyV2(defaultProperties()), "/drop-downwards");
  stopAt(next, {}, "revealedVersions", kRehearsal);
  ASSERT_TRUE(eventually([&] { return errorOf([&] { storedAfterAWrite(tinted); }) == "no error"; }));
  EXPECT_THAT(errorOf([&] { storedAfterAWrite(widget("tinted", {})); }), HasSubstr(kOnlyChecked));
  expectToFinish(next);
  EXPECT_EQ(live(tinted)["spec"], tinted["spec"]);
}

TEST_F(BrokenWebhook, HasItsReplacementTriedWithAStorageVersionThatGoes) {
  const Json onlyV3 = crdWith({versionOf("v3", true, defaultProperties())});
  EXPECT_THAT(applying({webhook.converting(onlyV3, "/drop-upwards")}).message(crdName),
              HasSubstr(".spec.color: the webhook drops it on the way to v2"));
  expectAsBefore();
  expectToFinish(webhook.converting(onlyV3, "/same"));
  EXPECT_EQ(stored()["spec"], plain["spec"]);
}

TEST_F(BrokenWebhook, DoesNotComeBackOverSomeoneElsesRepair) {
  stopWhileTrying(both("/drop"));
  const Json repaired = both("/same")["spec"]["conversion"];
  patch(widgetCrd(), {{"spec", {{"conversion", repaired}}}});
  EXPECT_THAT(applying({both("/same", sizeOnly())}), exitsWith(3));
  EXPECT_EQ(live(widgetCrd())["spec"]["conversion"], repaired);
  EXPECT_EQ(live(widgetCrd())["spec"]["versions"], both("/same")["spec"]["versions"]);
}

TEST_F(BrokenWebhook, IsReplacedThoughAControllerAnnotatesTheCrdAtEachChange) {
  const std::jthread controller([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const std::string seen = live(widgetCrd())["metadata"]["generation"].dump();
      patch(widgetCrd(), {{"metadata", {{"annotations", {{"example.com/seen", seen}}}}}});
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  });
  expectToFinish(both("/same"));
}

TEST_F(BrokenWebhook, ComesBackIfTheApplyIsInterrupted) {
  interruptWhileTrying(both("/drop"), {{"match", "/v[12]/widgets"}, {"fault", "stall"}},
                       [](Process& running) {
                         ::kill(running.id(), SIGTERM);
                         EXPECT_EQ(running.wait(std::chrono::seconds(30)).exitCode, 2);
                       });
  expectAsBefore();
}

TEST_F(BrokenWebhook, ComesBackIfTheServerRefusesTheManifestAfterAKill) {
  stopWhileTrying(both("/same"));
  Json invalid = both("/same");
  invalid["spec"]["versions"][0]["additionalPrinterColumns"] =
      json("[{'name': 'a', 'type': 'odd', 'jsonPath': '.a'}]");
  EXPECT_THAT(applying({invalid}), exitsWith(2));
  expectAsBefore();
}

TEST_F(BrokenWebhook, ComesBackIfAnAtomicSourceIsHeldAfterAKill) {
  stopWhileTrying(both("/same"));
  setSource({configMap("theirs", {{"key", "other"}})});
  ASSERT_THAT(apply({"--name", "other"}), exitsWith(0));
  EXPECT_THAT(applying({both("/same"), configMap("theirs")}, {"--atomic"}), exitsWith(3));
  expectAsBefore();
}

TEST_F(BrokenWebhook, GetsTheAnnotationThatBringsTheBundleOfItsReplacement) {
  const auto inject = [&](const std::string& file) {
    const Json client = {{"caBundle", toBase64(readFile(plane.file(file)))}};
    admin.mergePatch(pathOf(widgetCrd()),
                     {{"spec", {{"conversion", {{"webhook", {{"clientConfig", client}}}}}}}}, "cainjector",
                     {});
  };
  inject("client.crt");
  Json next = both("/drop");
  next["spec"]["conversion"]["webhook"]["clientConfig"].erase("caBundle");
  next["metadata"]["annotations"]["cert-manager.io/inject-ca-from"] = "shop/new";
  EXPECT_THAT(applying({next}).message(crdName), HasSubstr("can't be called either"));
  ASSERT_EQ(annotation(next, "cert-manager.io/inject-ca-from"), "shop/new");
  inject("ca.crt");
  EXPECT_THAT(holding(apply()), testing::Contains("lost-in-conversion .spec.color"));
  expectAsBefore();
  const Json entries = live(next)["metadata"]["managedFields"];
  for (const Json& entry : entries)
    EXPECT_EQ(entry.dump().find("f:caBundle") != std::string::npos, entry["manager"] == "cainjector")
        << entry;
}

TEST_F(BrokenWebhook, StaysUntilItsReplacementAnswers) {
  const Json generation = live(widgetCrd())["metadata"]["generation"];
  webhook.stop();
  const Result held = applying({both("/same")});
  EXPECT_THAT(held, exitsWith(3));
  EXPECT_THAT(held.message(crdName), HasSubstr("The manifest's webhook can't be called either"));
  EXPECT_EQ(live(widgetCrd())["metadata"]["generation"], generation);
  takeWrites();
  EXPECT_THAT(apply(), exitsWith(3));
  EXPECT_THAT(takeWrites(), testing::IsEmpty());
  webhook.start();
  expectToFinish(both("/same"));
}

}  // namespace
}  // namespace crdsync::test
