#include "support/cluster_test.h"
#include "support/webhook_server.h"

namespace crdsync::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class CelRules : public ClusterTest {
 protected:
  CelRules() { install({widgetCrd()}); }

  static Json sizeRuledBy(const std::string& rule, Json properties = defaultProperties()) {
    properties["size"]["x-kubernetes-validations"] =
        Json::array({{{"rule", rule}, {"message", "size is off"}}});
    return properties;
  }
  [[nodiscard]] Json crdRuledBy(const std::string& rule) const { return widgetCrd(sizeRuledBy(rule)); }
  [[nodiscard]] Json sized(int size) const { return widget("blue", {{"color", "navy"}, {"size", size}}); }
  bool isInForce(const std::string& rule) {
    return live(widgetCrd())["spec"].dump().find(rule) != std::string::npos;
  }
};

TEST_F(CelRules, QuoteNoLiveValueThroughTheServersRefusal) {
  Json crd = widgetCrd();
  crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["x-kubernetes-validations"] =
      Json::array({{{"rule", "self.size < 5"}, {"messageExpression", "self.color"}}});
  install({crd, widget("blue", {{"size", 1}})});
  patch(sized(1), {{"spec", {{"color", "navy"}}}});
  setSource({crd, widget("blue", {{"size", 9}})});
  for (const Result& result : {diff(), apply()}) {
    EXPECT_THAT(result, exitsWith(2));
    EXPECT_THAT(result.err + result.message("blue"), AllOf(HasSubstr("spec"), Not(HasSubstr("navy"))));
  }
}

TEST_F(CelRules, HoldUntilTheObjectsAreFixedOrTheFindingIsAccepted) {
  create(sized(31337));
  setSource({crdRuledBy("self < 10")});
  EXPECT_THAT(diff(), exitsWith(3));
  const Result held = apply();
  EXPECT_THAT(held, exitsWith(3));
  EXPECT_THAT(held.message(crdName),
              AllOf(HasSubstr("size is off"),
                    HasSubstr(plane.minor() < 30 ? "can't be written at all" : "can't be edited"),
                    HasSubstr(ns + "/blue")));
  EXPECT_THAT(held.everything(), Not(HasSubstr(":31337")));
  EXPECT_FALSE(isInForce("self < 10"));

  patch(sized(0), {{"spec", {{"size", 7}}}});
  EXPECT_THAT(apply(), exitsWith(0));
  EXPECT_TRUE(isInForce("self < 10"));

  setSource({crdRuledBy("self < 5")});
  EXPECT_THAT(apply(), exitsWith(3));
  EXPECT_THAT(apply({"--accept", crdName + ":.spec.size"}), exitsWith(0));
  EXPECT_TRUE(isInForce("self < 5"));
}

TEST_F(CelRules, AreTightenedByACommitThatAlsoFixesItsObjects) {
  install({widgetCrd(), sized(20)});
  // The second rule refuses the old value, the old rule refuses the new value, and the third blocks every
  // write.
  for (const auto& [rule, size] : std::vector<std::pair<std::string, int>>{
           {"self < 10", 3}, {"self > 50", 60}, {"self >= oldSelf && self > 70", 80}}) {
    setSource({crdRuledBy(rule), sized(size)});
    EXPECT_THAT(diff(), exitsWith(1));
    EXPECT_THAT(apply(), exitsWith(0));
    EXPECT_TRUE(isInForce(rule));
    EXPECT_EQ(live(sized(0))["spec"]["size"], size);
  }
}

TEST_F(CelRules, HoldACommitWhoseOwnRewriteTheyRefuse) {
  install({widgetCrd(), sized(3)});
  setSource({crdRuledBy("self == oldSelf"), sized(4)});
  const Result held = apply();
  EXPECT_THAT(held, exitsWith(3));
  EXPECT_THAT(held.message(crdName), HasSubstr("when this commit rewrites the objects"));
  EXPECT_FALSE(isInForce("oldSelf"));
  EXPECT_EQ(live(sized(0))["spec"]["size"], 3);
  install({crdRuledBy("self >= oldSelf"), sized(4)});
}

TEST_F(CelRules, ThatTheServerForgivesShowNoValueInItsWarnings) {
  if (plane.minor() < 30) GTEST_SKIP() << "ratcheting came with Kubernetes 1.30";
  create(sized(31337));
  Json properties = defaultProperties();
  properties["size"]["x-kubernetes-validations"] =
      Json::array({{{"rule", "self < 10"}, {"messageExpression", "'size %d'.format([self])"}}});
  install({widgetCrd(properties)}, {"--accept", crdName + ":.spec.size"});
  setSource({widgetCrd(properties), widget("blue", {{"color", "teal"}})});
  const Result result = apply();
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_THAT(result.err, AllOf(HasSubstr("a value that is not valid"), Not(HasSubstr("size 31337"))));
}

TEST_F(CelRules, JudgeTheSourcesObjectsInAReadOnlyDiff) {
  const std::string reader = kubeconfigAllowing(Json::array({rule("*", "*", {"get", "list"})}));
  setSource({crdRuledBy("self < 10"), sized(20)});
  const Result refused = diff({"--kubeconfig", reader});
  EXPECT_THAT(refused, exitsWith(2));
  EXPECT_THAT(refused.message("blue"), HasSubstr(".spec.size: the CEL rule \"size is off\" is not met"));
  setSource({crdRuledBy("self < 10"), sized(2)});
  EXPECT_THAT(diff({"--kubeconfig", reader}), exitsWith(1));
  setSource({crdRuledBy("self.isFromALaterRelease()"), sized(2)});
  EXPECT_THAT(diff({"--kubeconfig", reader}).everything(), HasSubstr("can't be evaluated"));
}

TEST_F(CelRules, JudgeObjectsAsTheWebhookConvertsThem) {
  create(sized(1));
  const WebhookServer webhook(plane);
  const auto applyWith = [&](const std::string& rule) {
    Json colour = {{"type", "string"}, {"x-kubernetes-validations", Json::array({{{"rule", rule}}})}};
    Json crd = widgetCrd();
    crd["spec"]["versions"] = {versionOf("v1", true, defaultProperties()),
                               versionOf("v2", false, {{"colour", colour}, {"size", {{"type", "integer"}}}})};
    crd["spec"]["conversion"] = {{"strategy", "Webhook"}};
    setSource({crd});
    return apply({"--webhook-url", webhook.url("/convert"), "--webhook-ca-file", plane.file("ca.crt")});
  };
  const Result held = applyWith("size(self) > 4");
  EXPECT_THAT(held, exitsWith(3));
  EXPECT_THAT(held.message(crdName),
              HasSubstr(".spec.colour: after the webhook has converted the object, the CEL rule"));
  EXPECT_THAT(applyWith("size(self) == 4"), exitsWith(0));
  remove(sized(1));
}

TEST_F(CelRules, ThatAnObjectFailsMustStayForgiven) {
  if (plane.minor() < 30) GTEST_SKIP() << "ratcheting came with Kubernetes 1.30";
  Json version = versionOf("v1", true, defaultProperties());
  const auto specOf = [](Json& entry) -> Json& {
    return entry["schema"]["openAPIV3Schema"]["properties"]["spec"];
  };
  const auto applying = [&](const std::vector<Json>& versions, const std::vector<std::string>& flags = {}) {
    Json crd = widgetCrd();
    crd["spec"]["versions"] = versions;
    setSource({crd});
    return apply(flags);
  };
  specOf(version).update({{"x-kubernetes-preserve-unknown-fields", true},
                          {"x-kubernetes-validations", Json::array({{{"rule", "self.size < 5"}}})}});
  create(sized(9));
  ASSERT_THAT(applying({version}, {"--accept", crdName + ":.spec"}), exitsWith(0));

  Json undeclared = version;
  specOf(undeclared)["properties"].erase("color");
  EXPECT_THAT(applying({undeclared}).message(crdName), HasSubstr("can't be written at all"));
  Json defaulting = version;
  defaulting.update({{"name", "v2"}, {"storage", false}});
  specOf(defaulting)["properties"]["shape"] = {{"type", "string"}, {"default", "round"}};
  EXPECT_THAT(applying({version, defaulting}).message(crdName), HasSubstr("can't be written at all"));
}

}  // namespace
}  // namespace crdsync::test
