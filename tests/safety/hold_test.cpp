#include "core/parallel.h"
#include "support/api_proxy.h"
#include "support/cluster_test.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Hold : public ClusterTest {
 protected:
  Hold() { install({widgetCrd()}); }

  [[nodiscard]] Json withoutColor() const { return widgetCrd({{"size", {{"type", "integer"}}}}); }
  [[nodiscard]] Json withProperty(const std::string& name, const Json& schema) const {
    Json properties = defaultProperties();
    properties[name] = schema;
    return widgetCrd(properties);
  }
  [[nodiscard]] Json findingAt(const Result& result, const std::string& path) const {
    const Json crd = result.object(crdName);
    for (const Json& finding : at(crd, "findings")) {
      if (stringAt(finding, "path") == path) return finding;
    }
    return nullptr;
  }
  bool listedWidgets() {
    return std::ranges::any_of(takeRequests(), [](const Audited& request) {
      return request.verb == "list" && request.uri.find("/widgets?") != std::string::npos;
    });
  }

  Json blue = widget("blue", {{"color", "navy"}, {"size", 3}});
};

TEST_F(Hold, KeepsAFieldThatObjectsUseAndSaysHowToLetItThrough) {
  create(blue);
  create(widget("red", {{"color", "crimson"}}));
  create(widget("plain", {{"size", 1}}));
  const Json spec = live(widgetCrd())["spec"];
  setSource({withoutColor(), widget("new", {{"size", 2}}), configMap("other")});

  const Result result = apply();
  EXPECT_THAT(result, exitsWith(3));
  EXPECT_EQ(live(widgetCrd())["spec"], spec);
  EXPECT_EQ(live(blue)["spec"]["color"], "navy");
  EXPECT_EQ(result.action("new"), "held");
  EXPECT_EQ(result.action("other"), "created");
  const Json finding = findingAt(result, ".spec.color");
  EXPECT_EQ(finding["rule"], "field-removed");
  EXPECT_EQ(finding["severity"], "breaking");
  EXPECT_EQ(finding["affected"], Json({{"count", 2},
                                       {"objects", Json::array({ns + "/blue", ns + "/red"})},
                                       {"managers", {{"someone", 2}}}}));
  EXPECT_THAT(result.everything(), Not(HasSubstr("navy")));
  EXPECT_EQ(annotation(widgetCrd(), "crdsync.io/state"), "Held");
  EXPECT_THAT(annotation(widgetCrd(), "crdsync.io/message"),
              testing::AllOf(HasSubstr("2 objects"), HasSubstr("--accept " + crdName + ":.spec.color")));
  EXPECT_THAT(crdsync({"status"}), exitsWith(3));
  takeWrites();
  EXPECT_THAT(apply(), exitsWith(3));
  EXPECT_THAT(takeWrites(), testing::IsEmpty());

  const Result wrongPath = apply({"--accept", crdName + ":.spec"});
  EXPECT_THAT(wrongPath, exitsWith(3));
  EXPECT_THAT(wrongPath.err, HasSubstr("matches no finding"));
  const Result accepted = apply({"--accept", crdName + ":.spec.color"});
  EXPECT_THAT(accepted, exitsWith(0));
  EXPECT_THAT(accepted.err, Not(HasSubstr("matches no finding")));
  EXPECT_EQ(annotation(widgetCrd(), "crdsync.io/state"), "Ready");
  EXPECT_NE(live(widget("new", {})), nullptr);
}

TEST_F(Hold, IsLiftedByTheAnnotationOrByRevertingTheChange) {
  create(blue);
  setSource({withoutColor()});
  ASSERT_THAT(apply(), exitsWith(3));
  install({widgetCrd()});
  EXPECT_EQ(annotation(widgetCrd(), "crdsync.io/state"), "Ready");
  setSource({annotated(withoutColor(), "crdsync.io/accept", ".spec.size, .spec.color")});
  EXPECT_EQ(apply().action(crdName), "configured");
}

TEST_F(Hold, AppliesABreakingChangeThatHarmsNoObjectAndListsOnlyForRiskyOnes) {
  create(widget("plain", {{"size", 1}}));
  setSource({withProperty("shape", {{"type", "string"}})});
  takeRequests();
  EXPECT_THAT(apply(), exitsWith(0));
  EXPECT_FALSE(listedWidgets());

  setSource({withoutColor()});
  const Result result = apply();
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_EQ(findingAt(result, ".spec.color")["affected"]["count"], 0);
  EXPECT_TRUE(listedWidgets());
}

TEST_F(Hold, HoldsWhatWouldNewlyFailValidation) {
  create(blue);
  for (const Json& size : {Json{{"type", "string"}}, Json{{"type", "integer"}, {"maximum", 2}}}) {
    setSource({withProperty("size", size)});
    EXPECT_THAT(apply(), exitsWith(3));
  }
  setSource({withProperty("size", {{"type", "integer"}, {"maximum", 3}})});
  EXPECT_THAT(apply(), exitsWith(0));
}

TEST_F(Hold, HoldsANewStorageVersionThatLacksAUsedField) {
  create(blue);
  Json crd = widgetCrd();
  crd["spec"]["versions"] = {versionOf("v1", false, defaultProperties()),
                             versionOf("v2", true, {{"size", {{"type", "integer"}}}})};
  setSource({crd});
  const Result result = apply();
  EXPECT_THAT(result, exitsWith(3));
  EXPECT_EQ(findingAt(result, ".spec.color")["version"], "v2");
}

TEST_F(Hold, JudgesObjectsAsTheSameRevisionRewritesThem) {
  install({widgetCrd(), blue});
  const Json renamed = widgetCrd({{"colour", {{"type", "string"}}}, {"size", {{"type", "string"}}}});
  setSource({renamed, blue});
  EXPECT_THAT(apply(), exitsWith(3));

  // The server refuses every apply to an object that holds a field's old type.
  const Json rewritten = widget("blue", {{"colour", "navy"}, {"size", "large"}});
  setSource({renamed, rewritten});
  EXPECT_THAT(diff(), exitsWith(1));
  EXPECT_THAT(apply(), exitsWith(0));
  EXPECT_EQ(live(blue)["spec"], rewritten["spec"]);
  install({renamed, widget("blue", {{"colour", "navy"}})});
  EXPECT_EQ(live(blue)["spec"], Json({{"colour", "navy"}}));
}

TEST_F(Hold, CountsAValueThatSomeoneElseSetOnAnObjectOfTheSource) {
  install({widgetCrd(), widget("blue", {{"size", 1}})});
  patch(blue, {{"spec", {{"color", "navy"}}}});
  setSource({withoutColor(), widget("blue", {{"size", 2}})});
  EXPECT_THAT(apply(), exitsWith(3));
}

TEST_F(Hold, IgnoresObjectsThatTheSameRevisionPrunes) {
  install({widgetCrd(), blue});
  setSource({withoutColor()});
  EXPECT_THAT(apply({"--name", "default"}), exitsWith(3));
  EXPECT_THAT(apply({"--name", "default", "--prune"}), exitsWith(0));
  EXPECT_EQ(live(blue), nullptr);
}

TEST_F(Hold, CreditsNoRewriteOrPruneThatWouldNotHappen) {
  install({widgetCrd(), blue});
  const Json before = live(blue);
  for (const Json& other : {widget("blue", {{"size", 1}, {"typo", 1}}), configMap("NOT-A-NAME"),
                            widget("renamed", {{"size", "big"}})}) {
    setSource({withoutColor(), other});
    EXPECT_EQ(apply({"--name", "default", "--prune"}).action(crdName), "held") << other;
    EXPECT_EQ(live(blue)["spec"], before["spec"]);
  }
}

TEST_F(Hold, CreditsNoRewriteOrPruneThatAdmissionRefusesOrCannotJudge) {
  install({widgetCrd(), blue, configMap("kept")});
  Json guard =
      R"({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "webhooks": [{
    "name": "down.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"], "clientConfig": {"url": "https://127.0.0.1:1/"},
    "rules": [{"apiVersions": ["*"], "operations": ["UPDATE", "DELETE"], "resources": ["widgets"]}]}]})"_json;
  guard["metadata"]["name"] = ns;
  guard["webhooks"][0]["rules"][0]["apiGroups"] = Json::array({group});
  create(guard);
  ASSERT_TRUE(eventually(
      [&] { return errorOf([&] { admin.dryMergePatch(pathOf(blue), Json::object(), {}); }) != "no error"; }));
  for (const Json& other : {widget("blue", {{"size", 1}}), configMap("kept")}) {
    setSource({withoutColor(), other});
    const Result result = apply({"--name", "default", "--prune"});
    EXPECT_THAT(result, exitsWith(3));
    EXPECT_THAT(result.err, Not(HasSubstr("retrying")));
    EXPECT_EQ(live(blue)["spec"], blue["spec"]);
  }
  remove(guard);
}

TEST_F(Hold, KeepsAnObjectWhoseSuccessorIsHeld) {
  install({widgetCrd(), widget("old", {{"size", 1}})});
  create(blue);
  setSource({withoutColor(), widget("renamed", {{"size", 1}})});
  EXPECT_EQ(apply({"--name", "default", "--prune"}).action("old"), "held");
  EXPECT_NE(live(widget("old", {})), nullptr);
}

TEST_F(Hold, KeepsAValueWhoseRewriteANewRuleRefuses) {
  const Json frozen =
      R"({"type": "integer", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]})"_json;
  install({widgetCrd(), blue});
  setSource({widgetCrd({{"size", frozen}}), widget("blue", {{"size", 4}})});
  for (int attempt = 0; attempt < 2; ++attempt) EXPECT_EQ(apply().action(crdName), "held");
  EXPECT_EQ(live(blue)["spec"], blue["spec"]);
  EXPECT_EQ(plane.storedObjects(group + "/widgets/").at(0)["spec"], blue["spec"]);
}

TEST_F(Hold, DoesNotEraseAHiddenValueByAnnotatingAnObjectWhoseRewriteFailed) {
  install({widgetCrd(), blue});
  create(withoutColor());
  ASSERT_TRUE(eventually([&] { return !live(blue)["spec"].contains("color"); }));
  setSource({widget("blue", {{"size", "big"}})});
  EXPECT_EQ(apply().action("blue"), "failed");
  EXPECT_EQ(crdsync({"status", "-o", "json"}).object("blue")["state"], "Failed");
  EXPECT_EQ(plane.storedObjects(group + "/widgets/").at(0)["spec"], blue["spec"]);
}

TEST_F(Hold, DoesNotCountADefaultThatNobodySet) {
  install({withProperty("color", {{"type", "string"}, {"default", "navy"}})});
  create(widget("defaulted", {{"size", 1}}));
  create(blue);
  setSource({withoutColor()});
  EXPECT_EQ(findingAt(apply(), ".spec.color")["affected"]["objects"], Json::array({ns + "/blue"}));
}

TEST_F(Hold, HoldsARiskyChangeWhoseObjectsCannotBeListed) {
  setSource({withoutColor()});
  const Result forbidden = apply(
      {"--kubeconfig",
       kubeconfigAllowing(Json::array({rule("apiextensions.k8s.io", "*", {"*"}), rule("", "*", {"*"})}))});
  EXPECT_THAT(forbidden, exitsWith(3));
  EXPECT_THAT(forbidden.message(crdName),
              HasSubstr(R"({apiGroups: [")" + group + R"("], resources: ["widgets"], verbs: ["list"]})"));

  ApiProxy proxy(plane);
  proxy.setFaults(R"([{"match": "/widgets\\?", "fault": 500}])"_json);
  const Result failing = timeOutSaying("HTTP 500", [&](const std::string& timeout) {
    return apply({"--kubeconfig", kubeconfigWith(nullptr, {{"server", proxy.url()}}), "--timeout", timeout});
  });
  EXPECT_EQ(failing.action(crdName), "held");
}

TEST_F(Hold, FindsTheOneAffectedObjectAmongManyInLittleMemory) {
  const std::uint32_t count = setting("CRDSYNC_OBJECTS", 1200);
  const Json notes = {{"notes", {{"type", "string"}}}};
  install({withProperty("notes", notes["notes"])});
  parallelFor(count, 4, [&](std::size_t index) {
    create(widget("w" + std::to_string(index), {{"notes", std::string(4000, 'x')}}));
  });
  create(widget("w999-last", {{"color", "navy"}}));
  setSource({widgetCrd(notes)});
  const Result result = diff();
  EXPECT_EQ(
      findingAt(result, ".spec.color")["affected"],
      Json({{"count", 1}, {"objects", Json::array({ns + "/w999-last"})}, {"managers", {{"someone", 1}}}}));
  const long peak = peakMemory(program({"diff", "-f", source}));
  std::cout << count << " objects: " << peak << " KiB at the peak\n";
  if (!kSanitized) {
    EXPECT_LT(peak, 64 * 1024);
  }
}

}  // namespace
}  // namespace crdsync::test
