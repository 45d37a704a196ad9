#include "core/encoding.h"
#include "support/cluster_test.h"
#include "support/webhook_server.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;

class Conversion : public ClusterTest {
 protected:
  /// As kubebuilder writes it: a placeholder bundle, and a Service that nothing answers for.
  [[nodiscard]] Json converting(const std::vector<Json>& versions) const {
    Json crd = widgetCrd();
    crd["spec"]["versions"] = versions;
    crd["spec"]["conversion"] = R"({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"],
      "clientConfig": {"caBundle": "Cg==", "service": {"namespace": "system", "name": "webhook"}}}})"_json;
    return crd;
  }
  Json clientConfig() { return live(widgetCrd())["spec"]["conversion"]["webhook"]["clientConfig"]; }
  void inject(const std::string& injected) {
    patch(widgetCrd(),
          {{"spec", {{"conversion", {{"webhook", {{"clientConfig", {{"caBundle", injected}}}}}}}}}},
          "cainjector");
  }

  Json v1 = versionOf("v1", true, defaultProperties());
  Json v2 = versionOf("v2", true, {{"colour", {{"type", "string"}}}, {"size", {{"type", "integer"}}}});
  std::string bundle = toBase64(readFile(plane.file("ca.crt")));
};

TEST_F(Conversion, IsWiredByTheFlagsOnlyWhereTheStrategyIsWebhook) {
  Json crd = converting({v1});
  crd["spec"]["conversion"].erase("webhook");
  const std::vector<std::string> flags = {"--webhook-service", "shop/hooks:9443", "--webhook-ca-file",
                                          plane.file("ca.crt")};
  install({crd, crdOf("Gadget")}, flags);
  EXPECT_EQ(
      clientConfig(),
      Json({{"caBundle", bundle},
            {"service", {{"namespace", "shop"}, {"name", "hooks"}, {"port", 9443}, {"path", "/convert"}}}}));
  EXPECT_EQ(live(crd)["spec"]["conversion"]["webhook"]["conversionReviewVersions"],
            Json::array({"v1", "v1beta1"}));
  EXPECT_EQ(live(crdOf("Gadget"))["spec"]["conversion"], Json({{"strategy", "None"}}));
  takeWrites();
  EXPECT_THAT(apply(flags), exitsWith(0));
  EXPECT_THAT(takeWrites(), testing::IsEmpty());

  const Result noSecret =
      apply({"--webhook-url", "https://127.0.0.1:1/convert", "--webhook-ca-secret", ns + "/later"});
  EXPECT_THAT(noSecret, exitsWith(0));
  EXPECT_THAT(noSecret.err, HasSubstr("does not exist"));
  EXPECT_EQ(clientConfig(), Json({{"caBundle", bundle}, {"url", "https://127.0.0.1:1/convert"}}));
  EXPECT_THAT(apply({"--webhook-ca-file", plane.file("ca.key")}).err, HasSubstr("private key"));
}

TEST_F(Conversion, NeverRevertsAnInjectedBundle) {
  install({converting({v1})});
  EXPECT_FALSE(clientConfig().contains("caBundle"));
  inject(bundle);
  takeWrites();
  EXPECT_EQ(apply().action(crdName), "unchanged");
  EXPECT_THAT(takeWrites(), testing::IsEmpty());

  Json stale = labelled(converting({v1}), "changed", "yes");
  stale["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"] =
      toBase64(readFile(plane.file("client.crt")));
  install({stale});
  EXPECT_EQ(clientConfig()["caBundle"], bundle);

  // The injector's bundle must not keep the webhook from being removed.
  setSource({widgetCrd()});
  EXPECT_THAT(diff(), exitsWith(1));
  EXPECT_THAT(apply(), exitsWith(0));
  EXPECT_EQ(live(widgetCrd())["spec"]["conversion"], Json({{"strategy", "None"}}));
}

TEST_F(Conversion, MigratesThroughAWebhookThatRenamesAFieldAndAffectsOnlyItsCrdWhileThatIsDown) {
  WebhookServer webhook(plane);
  const std::vector<std::string> flags = {"--webhook-url", webhook.url("/convert"), "--webhook-ca-file",
                                          plane.file("ca.crt")};
  install({widgetCrd()});
  create(widget("blue", {{"color", "navy"}, {"size", 1}}));

  webhook.stop();
  setSource({converting({v2}), crdOf("Gadget"), configMap("a")});
  const Result down = apply(flags);
  EXPECT_THAT(down, exitsWith(0));
  EXPECT_THAT(down.message(crdName), HasSubstr("conversion webhook"));
  EXPECT_EQ(annotation(crdOf("Gadget"), "crdsync.io/state"), "Ready");
  EXPECT_EQ(annotation(configMap("a"), "crdsync.io/state"), "Ready");
  EXPECT_EQ(live(widgetCrd())["status"]["storedVersions"], Json::array({"v1"}));

  webhook.start();
  ASSERT_THAT(apply(flags), exitsWith(0));
  const Json stored = plane.storedObjects(group + "/widgets/").at(0);
  EXPECT_EQ(stored["apiVersion"], group + "/v2");
  EXPECT_EQ(stored["spec"], Json({{"colour", "navy"}, {"size", 1}}));
  EXPECT_EQ(create(widget("blue", {{"colour", "teal"}}, "v2"))["spec"]["colour"], "teal");
}

TEST_F(Conversion, KeepsTheWebhookUntilTheLastOldObjectIsConverted) {
  const WebhookServer webhook(plane);
  install({widgetCrd()});
  create(widget("blue", {{"color", "navy"}}));
  v1["storage"] = false;
  install({converting({v1, v2})},
          {"--webhook-url", webhook.url("/convert"), "--webhook-ca-file", plane.file("ca.crt")});

  Json last = widgetCrd();
  last["spec"]["versions"] = Json::array({v2});
  install({last});
  EXPECT_EQ(plane.storedObjects(group + "/widgets/").at(0)["spec"], Json({{"colour", "navy"}}));
  EXPECT_EQ(live(last)["spec"]["conversion"], Json({{"strategy", "None"}}));
}

}  // namespace
}  // namespace crdsync::test
