#include <map>

#include "core/encoding.h"
#include "support/change_test.h"
#include "support/webhook_server.h"

namespace crdsync::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// By default the webhook renames `color` to `colour`, but does not move `size` to `weight`.
class LossyWebhook : public ChangeTest {
 protected:
  [[nodiscard]] Json converting(const std::vector<Json>& versions,
                                const std::string& path = "/convert") const {
    return webhook.converting(crdWith(versions), path);
  }
  void installWithBlue() {
    install({widgetCrd()});
    create(blue);
  }
  Json specAfterAWrite() { return storedAfterAWrite(blue)["spec"]; }

  WebhookServer webhook{plane};
  Json v1 = versionOf("v1", false, defaultProperties());
  Json v2 = versionOf("v2", true, {{"colour", {{"type", "string"}}}, {"weight", {{"type", "integer"}}}});
  Json sameV2 = versionOf("v2", true, defaultProperties());
};

TEST_F(LossyWebhook, IsHeldBeforeAnyWriteUntilTheLossIsAccepted) {
  installWithBlue();
  const Result held = applying({converting({v2})});
  EXPECT_THAT(held, exitsWith(3));
  EXPECT_THAT(held.message(crdName),
              testing::AllOf(HasSubstr(".spec.size: the webhook drops it"), Not(HasSubstr(".spec.color"))));
  EXPECT_EQ(live(widgetCrd())["metadata"]["generation"], 1);
  takeWrites();
  EXPECT_EQ(apply().message(crdName), held.message(crdName));
  EXPECT_THAT(takeWrites(), testing::IsEmpty());

  const Result accepted = apply({"--accept", crdName + ":.spec.size"});
  EXPECT_THAT(accepted, exitsWith(0));
  EXPECT_THAT(accepted.everything(), Not(HasSubstr("matches no finding")));
  EXPECT_EQ(stored()["spec"], Json({{"colour", "navy"}}));
}

TEST_F(LossyWebhook, IsJudgedByEquality) {
  v1 = withStatus(v1, {{"id", {{"type", "string"}}}});
  sameV2 = withStatus(sameV2, {{"id", {{"type", "string"}}}});
  sameV2["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["color"]["default"] = "grey";
  Json alone = v1;
  alone["storage"] = true;
  install({crdWith({alone})});
  create(blue);
  setStatus(blue, {{"id", "vol-1"}});
  for (const auto& [path, field] : std::map<std::string, std::string>{{"/zero", ".spec.size"},
                                                                      {"/cut", ".spec.color"},
                                                                      {"/drop", ".spec.color"},
                                                                      {"/drop-status", ".status"}}) {
    const Result result = applying({converting({v1, sameV2}, path)});
    EXPECT_THAT(holding(result), ElementsAre("lost-in-conversion " + field)) << path;
    EXPECT_THAT(result.everything(), Not(HasSubstr("navy")));
  }
  sameV2["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["size"]["minimum"] = 2;
  EXPECT_THAT(holding(applying({converting({v1, sameV2}, "/same")})),
              ElementsAre("validation-failed .spec.size"));
}

TEST_F(LossyWebhook, IsNoneIfItStashesOrMergesFields) {
  for (const auto& [path, fields] : std::map<std::string, std::string>{
           {"/stash", "{'color': {'type': 'string'}}"}, {"/merge", "{'both': {'type': 'string'}}"}}) {
    installWithBlue();
    EXPECT_THAT(applying({converting({v1, versionOf("v2", true, json(fields))}, path)}), exitsWith(0))
        << path;
    EXPECT_EQ(storedAfterAWrite(blue)["apiVersion"], group + "/v2");
    EXPECT_EQ(live(blue)["spec"], blue["spec"]);
    remove(blue);
  }
}

TEST_F(LossyWebhook, HoldsTheSourcesObjectUntilItGivesTheValueUp) {
  install({widgetCrd(), blue});
  EXPECT_EQ(applying({converting({v1, v2}), widget("blue", {{"color", "teal"}, {"size", 1}})}).action("blue"),
            "held");
  EXPECT_EQ(stored()["spec"], blue["spec"]);

  install({converting({v1, v2}), widget("blue", {{"color", "teal"}})});
  EXPECT_EQ(annotation(widgetCrd(), "crdsync.io/state"), "Ready");
  EXPECT_EQ(annotation(widgetCrd(), "crdsync.io/message"), "");
  EXPECT_EQ(specAfterAWrite(), Json({{"colour", "teal"}}));
}

TEST_F(LossyWebhook, IsNotExcusedByARewriteThatFailsOrLeavesAnotherManagersValue) {
  install({widgetCrd(), blue});
  EXPECT_EQ(applying({converting({v1, v2}), widget("blue", {{"color", 5}})}).action(crdName), "held");
  EXPECT_EQ(stored()["spec"], blue["spec"]);

  patch(blue, {{"spec", {{"size", 7}}}});
  EXPECT_EQ(applying({converting({v1, v2}), widget("blue", {{"colour", "navy"}}, "v2")}).action(crdName),
            "held");
  EXPECT_EQ(stored()["spec"]["size"], 7);
}

TEST_F(LossyWebhook, IsExcusedByAManifestInTheNewVersion) {
  install({widgetCrd(), blue});
  install({converting({v2}), widget("blue", {{"colour", "navy"}, {"weight", 9}}, "v2")});
  EXPECT_EQ(stored()["spec"], Json({{"colour", "navy"}, {"weight", 9}}));
}

TEST_F(LossyWebhook, LetsOneCommitDropAFieldFromTheObjectsAndEveryVersion) {
  install({converting({v1, sameV2}, "/same"), widget("blue", blue["spec"], "v2")});
  install({converting({versionOf("v1", false, sizeOnly()), versionOf("v2", true, sizeOnly())}, "/same"),
           widget("blue", {{"size", 1}}, "v2")});
  EXPECT_EQ(stored()["spec"], Json({{"size", 1}}));
}

TEST_F(LossyWebhook, LetsOneCommitRequireAFieldThatAManifestInOneVersionSupplies) {
  install({converting({v1, sameV2}, "/same"), widget("blue", {{"size", 1}}, "v2")});
  for (Json* version : {&v1, &sameV2})
    (*version)["schema"]["openAPIV3Schema"]["properties"]["spec"]["required"] = Json::array({"color"});
  EXPECT_THAT(applying({converting({v1, sameV2}, "/same"), widget("blue", blue["spec"], "v2")}),
              exitsWith(0));
}

TEST_F(LossyWebhook, DoesNotMakeADefaultLookChosenByRenamingAnotherField) {
  const auto with = [&](const std::string& extra) {
    return converting({versionOf("v1", true, json("{'color': {'type': 'string'}" + extra + "}")),
                       versionOf("v2", false, json("{'colour': {'type': 'string'}" + extra + "}"))});
  };
  install({with(", 'size': {'type': 'integer', 'default': 1}")});
  create(widget("blue", {{"colour", "navy"}}, "v2"));
  create(widget("red", {{"colour", "crimson"}, {"size", 1}}, "v2"));
  EXPECT_THAT(applying({with("")}).message(crdName), HasSubstr("affects 1 object (" + ns + "/red)"));
}

TEST_F(LossyWebhook, IsHeldForObjectsThatItRefuses) {
  installWithBlue();
  create(widget("kilt", {{"color", "plaid"}}));
  EXPECT_THAT(
      applying({converting({v1, v2})}).message(crdName),
      testing::AllOf(HasSubstr(".spec.size"), HasSubstr("refuses the conversion"), HasSubstr(ns + "/kilt")));
  patch(blue, {{"spec", {{"size", nullptr}}}});
  EXPECT_THAT(apply().message(crdName),
              testing::AllOf(Not(HasSubstr(".spec.size")), HasSubstr(ns + "/kilt")));
  patch(widget("kilt", {}), {{"spec", {{"color", "green"}}}});
  EXPECT_THAT(apply(), exitsWith(0));
}

TEST_F(LossyWebhook, ThatIsDownLeavesTheCrdPendingAndIsWithdrawnOnceItProvesLossy) {
  installWithBlue();
  webhook.stop();
  const Result untried = applying({converting({v2}), widget("new", {{"weight", 1}}, "v2")});
  EXPECT_THAT(untried, exitsWith(0));
  EXPECT_EQ(untried.json()["verdict"], "warning");
  EXPECT_THAT(untried.err, HasSubstr("could not be tried"));
  EXPECT_EQ(untried.object("new")["state"], "Pending");
  EXPECT_EQ(annotation(widgetCrd(), "crdsync.io/state"), "Pending");
  EXPECT_THAT(servedVersions(), ElementsAre("v1", "v2"));
  EXPECT_EQ(specAfterAWrite(), blue["spec"]);
  const Json generation = live(widgetCrd())["metadata"]["generation"];
  EXPECT_THAT(apply(), exitsWith(0));
  EXPECT_EQ(live(widgetCrd())["metadata"]["generation"], generation);

  webhook.start();
  EXPECT_THAT(holding(apply()), ElementsAre("lost-in-conversion .spec.size"));
  EXPECT_THAT(servedVersions(), ElementsAre("v1"));
  EXPECT_EQ(specAfterAWrite(), blue["spec"]);

  webhook.stop();
  install({widgetCrd()});
  EXPECT_EQ(live(widgetCrd())["spec"]["conversion"], Json({{"strategy", "None"}}));
}

TEST_F(LossyWebhook, IsStillTriedAfterItsCrdHasLeftTheSource) {
  installWithBlue();
  const auto leaveUntried = [&](const Json& crd) {
    webhook.stop();
    install({crd});
    const Result waiting = applying({configMap("other")});
    EXPECT_THAT(waiting, exitsWith(0));
    EXPECT_THAT(waiting.err, HasSubstr("could not be tried"));
    EXPECT_THAT(servedVersions(), ElementsAre("v1", "v2"));
  };
  for (const Json& lossy :
       {converting({v2}), annotated(converting({v2}), "crdsync.io/accept", ".spec.size")}) {
    leaveUntried(lossy);
    webhook.start();
    EXPECT_THAT(holding(apply()), ElementsAre("lost-in-conversion .spec.size"));
    EXPECT_THAT(servedVersions(), ElementsAre("v1"));
    EXPECT_THAT(annotation(lossy, "crdsync.io/message"), HasSubstr("the webhook drops it"));
    EXPECT_THAT(apply(), exitsWith(0));
  }
  leaveUntried(converting({v1, sameV2}, "/same"));
  webhook.start();
  EXPECT_EQ(apply().action(crdName), "configured");
  EXPECT_TRUE(apply().object(crdName).is_null());
  EXPECT_THAT(servedVersions(), ElementsAre("v1", "v2"));
  EXPECT_EQ(specAfterAWrite(), blue["spec"]);
}

TEST_F(LossyWebhook, ThatIsGoneForGoodKeepsItsCrdInTheSetUntilThatIsAccepted) {
  installWithBlue();
  webhook.stop();
  install({annotated(converting({v2}), "crdsync.io/prune", "never")});
  EXPECT_THAT(crdsync({"delete", "--name", "default"}), exitsWith(2));
  EXPECT_THAT(crdsync({"delete", "--name", "default", "--accept", crdName + ":conversion-untried"}),
              exitsWith(0));
  EXPECT_THAT(servedVersions(), ElementsAre("v1"));
  EXPECT_EQ(specAfterAWrite(), blue["spec"]);
}

TEST_F(LossyWebhook, ThatDoesNotKnowTheVersionYetLetsTheControllerStart) {
  installWithBlue();
  setSource({converting({v1, sameV2}, "/older")});
  const Agent agent(program({"run", "-f", source, "--interval", "100ms"}));
  EXPECT_TRUE(agent.becomesReady());
  EXPECT_EQ(storageVersion(), "v1");
  setSource({converting({v1, sameV2}, "/same")});
  EXPECT_TRUE(eventually([&] { return annotation(widgetCrd(), "crdsync.io/state") == "Ready"; }))
      << agent.log();
  EXPECT_EQ(storageVersion(), "v2");
}

TEST_F(LossyWebhook, AtANewAddressIsTriedFirstButANewBundleIsNot) {
  installWithBlue();
  const Json faithful = converting({v1, sameV2}, "/same");
  install({faithful});
  storedAfterAWrite(blue);
  EXPECT_THAT(holding(applying({converting({v1, sameV2}, "/zero")})),
              testing::Contains("lost-in-conversion .spec.size"));
  EXPECT_EQ(applying({converting({v1, sameV2}, "/typo")}).object(crdName)["state"], "Pending");
  EXPECT_EQ(live(faithful)["spec"]["conversion"], faithful["spec"]["conversion"]);

  Json rotated = faithful;
  rotated["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"] =
      toBase64(readFile(plane.file("ca.crt")) + readFile(plane.file("client.crt")));
  const auto ourCalls = [&] {
    return std::ranges::count_if(
        webhook.calls(), [](const std::string& call) { return call.find("crdsync/") != std::string::npos; });
  };
  const auto before = ourCalls();
  install({rotated});
  EXPECT_EQ(ourCalls(), before);
}

TEST_F(LossyWebhook, AtAnAddressThatHasDiedCanBeMended) {
  installWithBlue();
  install({converting({v1, sameV2}, "/same")});
  applyElsewhere(converting({v1, sameV2}, "/typo"));
  ASSERT_TRUE(eventually([&] { return errorOf([&] { live(widget("blue", {}, "v2")); }) != "no error"; }));
  EXPECT_THAT(apply(), exitsWith(0));
  EXPECT_EQ(live(widget("blue", {}, "v2"))["spec"], blue["spec"]);
}

TEST_F(LossyWebhook, IsTriedOnAVersionThatStoresObjectsButIsNotServed) {
  installWithBlue();
  applyElsewhere(converting({unserved(v1), sameV2}, "/drop"));
  EXPECT_THAT(crdsync({"migrate", crdName}), exitsWith(3));
  EXPECT_THAT(holding(applying({converting({sameV2}, "/drop")})),
              ElementsAre("lost-in-conversion .spec.color"));
  EXPECT_THAT(servedVersions(), ElementsAre("v2"));
  EXPECT_EQ(stored()["spec"], blue["spec"]);
  EXPECT_THAT(applying({converting({sameV2}, "/same")}), exitsWith(0));
  EXPECT_EQ(stored()["spec"], blue["spec"]);
}

TEST_F(LossyWebhook, StaysWhileObjectsStillNeedIt) {
  installWithBlue();
  const Json renamed =
      versionOf("v2", true, json("{'colour': {'type': 'string'}, 'size': {'type': 'integer'}}"));
  install({converting({unserved(v1), renamed})});
  EXPECT_THAT(holding(applying({crdWith({unserved(v1), renamed})})),
              testing::Contains("field-removed .spec.color"));
  EXPECT_EQ(live(widget("blue", {}, "v2"))["spec"]["colour"], "navy");
}

TEST_F(LossyWebhook, GoesOrIsReplacedOnlyIfObjectsReadTheSame) {
  installWithBlue();
  install({converting({v1, sameV2}, "/scale")});
  for (const Json& crd : {crdWith({v1, sameV2}), converting({v1, sameV2}, "/same")}) {
    const Result result = applying({crd});
    EXPECT_THAT(result, exitsWith(3));
    EXPECT_THAT(
        result.message(crdName),
        testing::ContainsRegex("\\.spec\\.size: reading through v[0-9a-z]+ would return another value"));
  }
  EXPECT_EQ(live(widget("blue", {}, "v2"))["spec"]["size"], 10);
}

TEST_F(LossyWebhook, StaysWhileItIsDownAndCannotShowWhatItDoes) {
  v1["storage"] = true;
  sameV2["storage"] = false;
  installWithBlue();
  install({converting({v1, sameV2}, "/scale")});
  webhook.stop();
  EXPECT_EQ(applying({crdWith({v1, sameV2})}).object(crdName)["state"], "Pending");
  EXPECT_EQ(live(widgetCrd())["spec"]["conversion"]["strategy"], "Webhook");
}

TEST_F(LossyWebhook, TakesNoWriteOfOursWhileItsSuccessorIsAwaited) {
  v1["storage"] = true;
  sameV2["storage"] = false;
  install({converting({v1, sameV2}, "/drop"), widget("blue", {{"size", 1}}, "v2")});
  patch(blue, {{"spec", {{"color", "navy"}}}});
  EXPECT_EQ(applying({converting({v1, sameV2}, "/drop"), widget("blue", {{"size", 2}}, "v2")}).action("blue"),
            "held");
  EXPECT_EQ(applying({converting({v1, sameV2}, "/later"), widget("blue", {{"size", 2}}, "v2")})
                .object("blue")["state"],
            "Pending");
  EXPECT_EQ(stored()["spec"], blue["spec"]);
}

TEST_F(LossyWebhook, GetsNoObjectFromADiffAtAnAddressThatOnlyTheManifestNames) {
  installWithBlue();
  setSource({converting({v1, v2})});
  const Result blind = diff();
  EXPECT_THAT(blind, exitsWith(1));
  EXPECT_EQ(blind.json()["verdict"], "warning");
  EXPECT_THAT(webhook.calls(), testing::IsEmpty());
  EXPECT_THAT(holding(diff({"--webhook-url", webhook.url("/convert")})),
              ElementsAre("lost-in-conversion .spec.size"));
}

TEST_F(LossyWebhook, HoldsIfTheObjectsCannotBeListed) {
  installWithBlue();
  const std::string blind =
      kubeconfigAllowing({rule("apiextensions.k8s.io", "*", {"*"}), rule("coordination.k8s.io", "*", {"*"}),
                          rule("", "*", {"*"})});
  EXPECT_THAT(holding(applying({converting({v1, v2})}, {"--kubeconfig", blind})),
              ElementsAre("conversion-untried"));
  EXPECT_EQ(storageVersion(), "v1");
}

// The annotations are what release 0.1.0 stored, so they must never be regenerated.
TEST_F(LossyWebhook, ATrialThatTheFirstReleaseLeftIsUndone) {
  installWithBlue();
  const auto leave = [&](const Json& crd, const std::string& trial) {
    Json applied = live(widgetCrd());
    Json body = annotated(annotated(crd, "crdsync.io/trial", trial), "crdsync.io/digest",
                          "1:0123456789abcdef0123456789abcdef:trial");
    body["metadata"]["labels"] = applied["metadata"]["labels"];
    admin.apply(pathOf(crd), body, kube::View::Metadata, {});
  };
  Json failed = converting({v1, v2});
  failed["spec"]["versions"][0]["storage"] = true;
  failed["spec"]["versions"][1]["storage"] = false;
  for (
      const auto& [crd, trial] :
      {std::pair(converting({v1, v2}), R"({"format":1,"from":"v1","inputs":"","lost":[],"reads":""})"),
       std::pair(
           failed,
           R"({"format":1,"from":"v1","inputs":"aa","lost":[{"count":1,"message":"dropped","objects":["shop/blue"],"path":".spec.size"}],"reads":"bb"})")}) {
    leave(crd, trial);
    EXPECT_THAT(holding(applying({converting({v1, v2})})), ElementsAre("lost-in-conversion .spec.size"));
    EXPECT_THAT(servedVersions(), ElementsAre("v1"));
    EXPECT_EQ(annotation(crd, "crdsync.io/trial"), "");
    EXPECT_EQ(specAfterAWrite(), blue["spec"]);
  }
  leave(converting({v1, v2}), R"({"format":1,"from":"v1","inputs":"","lost":[],"reads":""})");
  EXPECT_THAT(applying({configMap("other")}), exitsWith(3));
  EXPECT_THAT(servedVersions(), ElementsAre("v1"));
  EXPECT_EQ(storageVersion(), "v1");
  EXPECT_EQ(annotation(widgetCrd(), "crdsync.io/trial"), "");
  install({widgetCrd()});
  EXPECT_EQ(live(widgetCrd())["status"]["storedVersions"], Json::array({"v1"}));
}

TEST_F(LossyWebhook, CarriesNoNewDefaultIntoARuleThatRefusesIt) {
  const auto specOf = [](Json& version) -> Json& {
    return version["schema"]["openAPIV3Schema"]["properties"]["spec"];
  };
  const Json shape = json("{'type': 'string', 'default': 'round'}");
  v1["storage"] = true;
  sameV2["storage"] = false;
  for (Json* version : {&v1, &sameV2}) specOf(*version)["properties"]["shape"] = {{"type", "string"}};
  specOf(sameV2)["x-kubernetes-validations"] =
      json("[{'rule': 'self == oldSelf'}, {'rule': 'self.size > 5'}]");
  install({converting({v1, sameV2}, "/same")});
  create(blue);

  // A write through v2 would add it, where a read does not.
  Json inV2 = sameV2;
  specOf(inV2)["properties"]["shape"] = shape;
  EXPECT_THAT(holding(applying({converting({v1, inV2}, "/same")})),
              testing::Contains("cel-rule-changed .spec"));

  specOf(v1)["properties"]["shape"] = shape;
  Json strictV2 = sameV2;
  specOf(strictV2)["properties"]["shape"]["maxLength"] = 3;
  EXPECT_THAT(holding(applying({converting({v1, strictV2}, "/same")})),
              ElementsAre("validation-failed .spec.shape"));
  // That blue fails the second rule is not this change's doing.
  EXPECT_THAT(applying({converting({v1, sameV2}, "/same")}), exitsWith(0));
}

TEST_F(LossyWebhook, TurnsNoNewDefaultIntoALoss) {
  const auto withAlias = [](Json version, bool storage, bool defaulted) {
    Json& alias = version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["alias"] = {
        {"type", "string"}};
    if (defaulted) alias["default"] = "grey";
    version["storage"] = storage;
    return version;
  };
  install({converting({withAlias(v1, true, false), withAlias(sameV2, false, false)}, "/alias")});
  create(blue);
  for (const bool inStorage : {true, false}) {
    EXPECT_THAT(holding(applying({converting(
                    {withAlias(v1, true, inStorage), withAlias(sameV2, false, !inStorage)}, "/alias")})),
                testing::Contains("lost-in-conversion .spec.color"));
  }
}

}  // namespace
}  // namespace crdsync::test
