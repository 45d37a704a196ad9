#include "support/api_proxy.h"
#include "support/change_test.h"

namespace crdsync::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// What happens between the check of the objects and the change of their CRD.
class Window : public ChangeTest {
 protected:
  /// Starts an apply, whose writes of the CRD each wait for pass().
  void startApply(const std::vector<Json>& objects) {
    setSource(objects);
    pass();
    running.emplace(program({"apply", "-f", source, "-o", "json", "--kubeconfig",
                             kubeconfigWith(nullptr, {{"server", proxy.url()}})}));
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

TEST_F(Window, AFieldThatIsAboutToGoTakesNoValueEvenAfterAKill) {
  install({widgetCrd()});
  create(plain);
  startApply({widgetCrd(sizeOnly())});
  awaitWrite(1);
  pass();
  awaitWrite(2);
  running.reset();
  EXPECT_THAT(errorOf([&] { create(blue); }), HasSubstr("is invalid"));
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

}  // namespace
}  // namespace crdsync::test
