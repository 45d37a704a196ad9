#include "support/cluster_test.h"
#include "support/webhook_server.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// The webhook renames `color` to `colour`, but does not move `size` to `weight`.
class LossyWebhook : public ClusterTest {
 protected:
  [[nodiscard]] Json convertingCrd(const std::vector<Json>& versions) const {
    Json crd = widgetCrd();
    crd["spec"]["versions"] = versions;
    crd["spec"]["conversion"] = {{"strategy", "Webhook"}};
    return crd;
  }
  void installWithBlue() {
    install({widgetCrd()});
    create(blue);
  }
  Json storedSpec() { return plane.storedObjects(group + "/widgets/").at(0)["spec"]; }
  /// After someone has written to it, which is when a value gets lost.
  Json specAfterAWrite() {
    patch(blue, {{"metadata", {{"labels", {{"written", std::to_string(++writes)}}}}}});
    return storedSpec();
  }

  WebhookServer webhook{plane};
  std::vector<std::string> wired = {"--webhook-url", webhook.url("/convert"), "--webhook-ca-file",
                                    plane.file("ca.crt")};
  Json v1 = versionOf("v1", false, defaultProperties());
  Json v2 = versionOf("v2", true, {{"colour", {{"type", "string"}}}, {"weight", {{"type", "integer"}}}});
  Json blue = widget("blue", {{"color", "navy"}, {"size", 1}});
  int writes = 0;
};

TEST_F(LossyWebhook, IsHeldBeforeAnyWriteIfTheSchemasShowIt) {
  installWithBlue();
  setSource({convertingCrd({versionOf("v2", true, {{"colour", {{"type", "string"}}}})})});
  const Result noRoom = apply(wired);
  EXPECT_THAT(noRoom, exitsWith(3));
  EXPECT_THAT(noRoom.message(crdName),
              testing::AllOf(HasSubstr(".spec.size"), Not(HasSubstr(".spec.color"))));
  EXPECT_EQ(live(widgetCrd())["metadata"]["generation"], 1);
}

TEST_F(LossyWebhook, KeepsTheOldStorageVersionUntilTheLossIsAccepted) {
  installWithBlue();
  setSource({convertingCrd({v2})});
  EXPECT_THAT(diff(wired).object(crdName)["steps"].dump(), HasSubstr("try the conversion webhook"));
  const Result held = apply(wired);
  EXPECT_THAT(held, exitsWith(3));
  EXPECT_THAT(held.message(crdName), HasSubstr(".spec.size: the webhook drops it"));
  EXPECT_EQ(annotation(widgetCrd(), "crdsync.io/state"), "Held");
  EXPECT_EQ(specAfterAWrite(), blue["spec"]);

  takeWrites();
  for (const Result& again : {apply(wired), diff(wired)}) {
    EXPECT_EQ(again.message(crdName), held.message(crdName));
    EXPECT_EQ(again.object(crdName)["findings"].back(), held.object(crdName)["findings"].back());
  }
  EXPECT_THAT(takeWrites(), testing::IsEmpty());

  wired.insert(wired.end(), {"--accept", crdName + ":.spec.size"});
  const Result accepted = apply(wired);
  EXPECT_THAT(accepted, exitsWith(0));
  EXPECT_THAT(accepted.everything(), Not(HasSubstr("matches no finding")));
  EXPECT_EQ(storedSpec(), Json({{"colour", "navy"}}));
  EXPECT_EQ(annotation(widgetCrd(), "crdsync.io/trial"), "");
}

TEST_F(LossyWebhook, HoldsTheSourcesObjectUntilItGivesTheValueUp) {
  install({widgetCrd(), blue});
  setSource({convertingCrd({v1, v2}), widget("blue", {{"color", "teal"}, {"size", 1}})});
  EXPECT_EQ(apply(wired).action("blue"), "held");
  EXPECT_EQ(storedSpec(), blue["spec"]);

  install({convertingCrd({v1, v2}), widget("blue", {{"color", "teal"}})}, wired);
  EXPECT_EQ(annotation(widgetCrd(), "crdsync.io/state"), "Ready");
  EXPECT_EQ(annotation(widgetCrd(), "crdsync.io/message"), "");
  EXPECT_EQ(storedSpec(), Json({{"colour", "teal"}}));
}

TEST_F(LossyWebhook, IsNotExcusedByARewriteThatFailsOrLeavesAnotherManagersValue) {
  install({widgetCrd(), blue});
  setSource({convertingCrd({v1, v2}), widget("blue", {{"color", 5}})});
  EXPECT_EQ(apply(wired).action(crdName), "held");
  EXPECT_EQ(storedSpec(), blue["spec"]);

  patch(blue, {{"spec", {{"size", 7}}}});
  setSource({convertingCrd({v1, v2}), widget("blue", {{"colour", "navy"}}, "v2")});
  EXPECT_EQ(apply(wired).action(crdName), "held");
  EXPECT_EQ(apply(wired).action(crdName), "held");
  EXPECT_EQ(storedSpec()["size"], 7);
}

TEST_F(LossyWebhook, IsExcusedByAManifestInTheNewVersion) {
  install({widgetCrd(), blue});
  install({convertingCrd({v2}), widget("blue", {{"colour", "navy"}}, "v2")}, wired);
  EXPECT_EQ(storedSpec(), Json({{"colour", "navy"}}));
}

TEST_F(LossyWebhook, LeavesTheOldVersionAsItWas) {
  installWithBlue();
  const Json before = live(widgetCrd())["spec"]["versions"][0];
  v1["served"] = false;
  v1["schema"]["openAPIV3Schema"]["description"] = "deprecated";
  setSource({convertingCrd({v1, v2})});
  EXPECT_THAT(apply(wired), exitsWith(3));
  EXPECT_EQ(live(widgetCrd())["spec"]["versions"][0], before);

  install({widgetCrd()});
  EXPECT_EQ(live(widgetCrd())["status"]["storedVersions"], Json::array({"v1"}));
  EXPECT_EQ(live(widgetCrd())["spec"]["conversion"], Json({{"strategy", "None"}}));
  EXPECT_EQ(storedSpec(), blue["spec"]);
}

TEST_F(LossyWebhook, IsHeldForObjectsThatItRefuses) {
  installWithBlue();
  create(widget("kilt", {{"color", "plaid"}}));
  setSource({convertingCrd({v1, v2})});
  EXPECT_THAT(
      apply(wired).message(crdName),
      testing::AllOf(HasSubstr(".spec.size"), HasSubstr("refuses the conversion"), HasSubstr(ns + "/kilt")));

  patch(blue, {{"spec", {{"size", nullptr}}}});
  EXPECT_THAT(apply(wired).message(crdName),
              testing::AllOf(Not(HasSubstr(".spec.size")), HasSubstr(ns + "/kilt")));
  takeWrites();
  EXPECT_THAT(apply(wired), exitsWith(3));
  EXPECT_THAT(takeWrites(), testing::IsEmpty());

  patch(widget("kilt", {}), {{"spec", {{"color", "green"}}}});
  EXPECT_THAT(apply(wired), exitsWith(0));
}

TEST_F(LossyWebhook, IsNotForgottenWhileItIsDown) {
  installWithBlue();
  setSource({convertingCrd({v1, v2})});
  ASSERT_THAT(apply(wired), exitsWith(3));
  webhook.stop();
  setSource({labelled(convertingCrd({v1, v2}), "chart", "2")});
  EXPECT_THAT(apply(wired), exitsWith(3));
  webhook.start();
  EXPECT_EQ(specAfterAWrite(), blue["spec"]);
}

TEST_F(LossyWebhook, IsTriedAgainAfterAKill) {
  installWithBlue();
  setSource({convertingCrd({v1, v2})});
  {
    std::vector<std::string> arguments = {"apply", "-f", source};
    arguments.insert(arguments.end(), wired.begin(), wired.end());
    const Process killed(program(arguments));
    ASSERT_TRUE(eventually([&] { return !annotation(widgetCrd(), "crdsync.io/trial").empty(); }));
  }
  EXPECT_THAT(apply(wired), exitsWith(3));
  EXPECT_EQ(specAfterAWrite(), blue["spec"]);
}

TEST_F(LossyWebhook, MigratesNothingIfItWasDownAtTheSwitch) {
  installWithBlue();
  webhook.stop();
  setSource({convertingCrd({v1, v2})});
  const Result untried = apply(wired);
  EXPECT_THAT(untried, exitsWith(0));
  EXPECT_THAT(untried.err, HasSubstr("could not be tried"));

  webhook.start();
  EXPECT_THAT(crdsync({"migrate", crdName}), exitsWith(3));
  setSource({convertingCrd({v2})});
  EXPECT_THAT(apply(wired).message(crdName), HasSubstr("no object is migrated: .spec.size"));
  EXPECT_EQ(storedSpec(), blue["spec"]);
}

}  // namespace
}  // namespace crdsync::test
