#include "support/api_proxy.h"
#include "support/change_test.h"
#include "support/webhook_server.h"

namespace crdsync::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// What happens between the check of the objects and the change of their CRD.
class Window : public ChangeTest {
 protected:
  /// Starts an apply, whose writes of the CRD each wait for pass().
  void startApply(const std::vector<Json>& objects, std::vector<std::string> flags = {}) {
    setSource(objects);
    pass();
    launch(std::move(flags));
  }
  void launch(std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(), {"apply", "-f", source, "-o", "json", "--kubeconfig",
                                 kubeconfigWith(nullptr, {{"server", proxy.url()}})});
    running.emplace(program(std::move(flags)));
  }
  void awaitWrite(std::ptrdiff_t count) {
    ASSERT_TRUE(eventually([&] {
      return std::ranges::count(proxy.seen(), "gate", &ApiProxy::Seen::fault) == count;
    })) << running->err();
  }
  void pass() {
    proxy.setFaults(
        Json::array({{{"match", "^PATCH .*/customresourcedefinitions/[^?]*\\?fieldManager=crdsync&"},
                      {"fault", "gate"},
                      {"turn", ++turn_}}}));
  }
  Result finish() {
    proxy.setFaults(Json::array());
    return {running->wait(std::chrono::seconds(90))};
  }

  [[nodiscard]] Json keepingExtras(bool keeps) const {
    Json extras = {{"type", "object"}};
    if (keeps) extras["x-kubernetes-preserve-unknown-fields"] = true;
    return withProperty("extras", extras);
  }

  ApiProxy proxy{plane};
  std::optional<Process> running;
  Json plain = widget("blue", {{"size", 1}});

 private:
  int turn_ = 0;
};

TEST_F(Window, AValueThatComesAfterTheCheckHoldsTheChange) {
  install({widgetCrd()});
  create(plain);
  const Json before = live(widgetCrd())["spec"];
  startApply({widgetCrd(sizeOnly())});
  awaitWrite(1);
  create(blue);
  EXPECT_THAT(holding(finish()), ElementsAre("field-removed .spec.color"));
  EXPECT_EQ(live(widgetCrd())["spec"], before);
  EXPECT_EQ(storedAfterAWrite(blue)["spec"], blue["spec"]);
}

TEST_F(Window, AValueThatANewWebhookWouldLoseBringsTheOldWebhookBack) {
  const WebhookServer webhook(plane);
  const auto storing = [&](bool v2, const std::string& converter) {
    return webhook.converting(
        crdWith({versionOf("v1", !v2, defaultProperties()), versionOf("v2", v2, defaultProperties())}),
        converter);
  };
  install({storing(false, "/same")});
  create(widget("plain", {{"size", 1}}));
  const Json before = live(widgetCrd())["spec"];
  startApply({storing(true, "/drop-from-v1-to-v2")});
  awaitWrite(1);
  create(blue);
  EXPECT_THAT(holding(finish()), ElementsAre("lost-in-conversion .spec.color"));
  EXPECT_EQ(live(widgetCrd())["spec"], before);
  EXPECT_EQ(storedAfterAWrite(widget("blue", {}, "v2"))["spec"], blue["spec"]);
}

TEST_F(Window, AFieldThatIsAboutToGoTakesNoValueEvenAfterAKill) {
  install({widgetCrd()});
  create(plain);
  startApply({widgetCrd(sizeOnly())});
  awaitWrite(1);
  pass();
  awaitWrite(2);
  running.reset();
  EXPECT_THAT(errorOf([&] { create(blue); }), HasSubstr("crdsync is removing this field"));
  install({widgetCrd()});
  createWhole(blue);
  EXPECT_EQ(annotation(widgetCrd(), "crdsync.io/upgrade"), "");
}

TEST_F(Window, AValueThatTheChangeErasesIsRestored) {
  install({keepingExtras(true)});
  create(plain);
  startApply({keepingExtras(false)});
  awaitWrite(1);
  const Json spec = patch(blue, {{"spec", {{"extras", {{"note", "precious"}}}}}})["spec"];
  pass();
  awaitWrite(2);
  ASSERT_NE(storedAfterAWrite(blue)["spec"], spec);
  EXPECT_THAT(holding(finish()), ElementsAre("unknown-fields-pruned .spec.extras"));
  EXPECT_EQ(storedAfterAWrite(blue)["spec"], spec);
}

TEST_F(Window, ErasedValuesOfSpecAndStatusAreRestoredWithTheirNulls) {
  const auto keeping = [&](bool keeps) {
    const Json fields = keepingExtras(
        keeps)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"];
    return crdWith({withStatus(versionOf("v1", true, fields), fields)});
  };
  const Json extras = json("{'limit': null, 'items': [{'name': 'a', 'limit': null}]}");
  install({keeping(true)});
  create(plain);
  startApply({keeping(false)});
  awaitWrite(1);
  Json written = applyAs("someone", widget("blue", {{"extras", extras}}));
  written["status"]["extras"] = extras;
  admin.replace(pathOf(blue) + "/status", written, {});
  pass();
  awaitWrite(2);
  ASSERT_EQ(storedAfterAWrite(blue)["status"]["extras"], Json::object());
  EXPECT_THAT(holding(finish()), testing::SizeIs(2));
  const Json restored = storedAfterAWrite(blue);
  EXPECT_EQ(restored["spec"]["extras"], extras);
  EXPECT_EQ(restored["status"]["extras"], extras);
}

TEST_F(Window, AValueThatIsGivenUpInTimeHoldsNothing) {
  install({keepingExtras(true)});
  create(plain);
  startApply({keepingExtras(false)});
  awaitWrite(1);
  patch(blue, {{"spec", {{"extras", {{"note", "passing"}}}}}});
  patch(blue, {{"spec", {{"extras", nullptr}}}});
  EXPECT_THAT(finish(), exitsWith(0));
}

TEST_F(Window, AnObjectThatWouldBeLockedTakesTheChangeBack) {
  install({widgetCrd()});
  startApply({withProperty("size", {{"type", "string"}})});
  awaitWrite(1);
  create(blue);
  EXPECT_THAT(holding(finish()), ElementsAre("type-changed .spec.size"));
  EXPECT_EQ(create(widget("blue", {{"size", 2}}))["spec"]["size"], 2);
}

TEST_F(Window, TheCrdNarrowsOnlyOnceTheExcusingRewriteHasHappened) {
  install({widgetCrd(), blue});
  proxy.setFaults(R"([{"match": "^PATCH .*/widgets/blue\\?fieldManager", "fault": 403}])"_json);
  const Result result = applying({widgetCrd(sizeOnly()), plain},
                                 {"--kubeconfig", kubeconfigWith(nullptr, {{"server", proxy.url()}})});
  EXPECT_EQ(result.action("blue"), "failed");
  EXPECT_THAT(holding(result), ElementsAre("field-removed .spec.color"));
  EXPECT_EQ(storedAfterAWrite(blue)["spec"], blue["spec"]);
  EXPECT_THAT(apply(), exitsWith(0));
}

TEST_F(Window, ObjectsAreWrittenOnlyUnderTheNewSchema) {
  install({widgetCrd(), blue});
  for (int round = 0; round < 3; ++round) {
    const std::string field = "field" + std::to_string(round);
    Json properties = defaultProperties();
    for (int earlier = 0; earlier <= round; ++earlier)
      properties["field" + std::to_string(earlier)] = {{"type", "string"}};
    const Result result = applying({widgetCrd(properties), widget("blue", {{field, "new"}})});
    EXPECT_THAT(result, exitsWith(0));
    EXPECT_THAT(result.err, testing::Not(HasSubstr("retrying")));
  }
}

TEST_F(Window, ARiskyChangeThatCannotBeWatchedIsHeldBeforeAnyWrite) {
  install({widgetCrd()});
  const Result result = applying(
      {widgetCrd(sizeOnly())},
      {"--kubeconfig",
       kubeconfigAllowing({rule("apiextensions.k8s.io", "*", {"*"}), rule("coordination.k8s.io", "*", {"*"}),
                           rule("", "*", {"*"}), rule(group, "*", {"list"})})});
  EXPECT_THAT(result, exitsWith(3));
  EXPECT_THAT(result.message(crdName), HasSubstr(R"(verbs: ["watch"])"));
  EXPECT_EQ(live(widgetCrd())["metadata"]["generation"], 1);
}

TEST_F(Window, AFieldThatIsAboutToGoTakesOnlyItsDefault) {
  Json crd = withProperty("color", json("{'type': 'string', 'default': 'grey'}"));
  crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["default"] = {
      {"color", "white"}};
  install({crd});
  create(plain);
  startApply({widgetCrd(sizeOnly())});
  awaitWrite(1);
  pass();
  awaitWrite(2);
  EXPECT_THAT(errorOf([&] { create(blue); }), HasSubstr("crdsync is removing this field"));
  create(widget("other", {{"size", 2}}));
  EXPECT_THAT(finish(), exitsWith(0));
}

TEST_F(Window, AWriteThatOnlyReadsAsTheDefaultReplacesNoSavedValue) {
  const Json wide = withProperty("color", json("{'type': 'string', 'default': 'grey'}"));
  install({wide});
  create(blue);
  startApply({widgetCrd(sizeOnly())}, {"--accept", crdName + ":.spec.color"});
  awaitWrite(1);
  pass();
  ASSERT_TRUE(eventually([&] { return !storedAfterAWrite(blue)["spec"].contains("color"); }));
  const std::string backup = stringAt(finish().object(crdName), "backup");
  install({wide});
  EXPECT_THAT(crdsync({"restore", backup}), exitsWith(0));
  EXPECT_EQ(stored()["spec"], blue["spec"]);
}

TEST_F(Window, AnObjectThatIsWrittenBeforeEachPassStillGetsItsTurn) {
  const Json crd = crdWith({versionOf("v1", true, defaultProperties()), versionOf("v2", false, sizeOnly())});
  install({crd, widget("blue", {{"size", 1}}, "v2")});
  const auto gateWrite = [&](int turn) {
    proxy.setFaults(Json::array(
        {{{"match", "^PATCH .*/widgets/blue\\?fieldManager"}, {"fault", "gate"}, {"turn", turn}}}));
  };
  setSource({crd, widget("blue", {{"size", 2}}, "v2")});
  gateWrite(0);
  launch();
  for (int turn = 1; turn <= 3; ++turn) {
    awaitWrite(turn);
    storedAfterAWrite(blue);
    gateWrite(turn);
  }
  const Result result = finish();
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_THAT(result.err, testing::Not(HasSubstr("retrying")));
  EXPECT_EQ(stored()["spec"]["size"], 2);
}

}  // namespace
}  // namespace crdsync::test
