#include "charts/chart_test.h"

namespace crdsync::test {
namespace {

class Releases : public ChartTest {
 protected:
  static Json of(const std::string& version, const Json& crd) {
    return labelled(crd, "app.kubernetes.io/version", version);
  }
  [[nodiscard]] Json widerGadgets() const { return crdOf("Gadget", {{"shape", {{"type", "string"}}}}); }
};

TEST_F(Releases, OneHeldCrdHoldsTheRestUntilItsObjectsAreFixed) {
  install({widgetCrd(), crdOf("Gadget"), configMap("operator", {{"image", "1"}})});
  createWhole(blue);
  setSource({narrower(), widerGadgets(), crdOf("Gizmo"), configMap("operator", {{"image", "2"}})});
  EXPECT_EQ(diff({"--atomic"}).action("operator"), "held");
  const Agent agent(program({"run", "-f", source, "--atomic"}));
  ASSERT_TRUE(eventually([&] { return agent.metric(R"(crdsync_objects{state="Held"})") == 4; }));
  EXPECT_FALSE(hasShape(widerGadgets()));
  EXPECT_TRUE(live(crdOf("Gizmo")).is_null());
  EXPECT_EQ(live(configMap("operator"))["data"]["image"], "1");

  remove(blue);
  EXPECT_TRUE(eventually([&] { return live(configMap("operator"))["data"]["image"] == "2"; }));
  EXPECT_TRUE(hasShape(widerGadgets()));
}

TEST_F(Releases, AChartAlwaysMovesAsAWhole) {
  publish("1.0.0", operatorWith({widgetCrd(), crdOf("Gadget")}));
  publish("2.0.0", operatorWith({narrower(), widerGadgets()}));
  ASSERT_THAT(onChart("apply", "1.0.0"), exitsWith(0));
  createWhole(blue);
  const Result held = onChart("apply", "2.0.0");
  EXPECT_THAT(held.message("gadgets." + group), HasSubstr(crdName + " is held"));
  EXPECT_FALSE(hasShape(widerGadgets()));
  EXPECT_THAT(onChart("apply", "2.0.0", {"--accept", crdName + ":.spec.color"}), exitsWith(0));
  EXPECT_TRUE(hasShape(widerGadgets()));
}

TEST_F(Releases, ACrdThatTheServerRefusesHoldsTheRestToo) {
  install({widgetCrd(), crdOf("Gadget")});
  const Result result =
      applying({withProperty("shape", {{"type", "nonsense"}}), widerGadgets()}, {"--atomic"});
  EXPECT_EQ(result.action(crdName), "failed");
  EXPECT_EQ(result.action("gadgets." + group), "held");
  EXPECT_FALSE(hasShape(widerGadgets()));
}

TEST_F(Releases, APausedCrdHoldsTheRestOnlyIfItsManifestIsNew) {
  install({widgetCrd(), crdOf("Gadget")});
  patch(widgetCrd(), annotated({}, "crdsync.io/paused", "true"));
  EXPECT_THAT(applying({wider(), widerGadgets()}, {"--atomic"}), exitsWith(3));
  EXPECT_FALSE(hasShape(widerGadgets()));
  EXPECT_THAT(applying({widgetCrd(), widerGadgets()}, {"--atomic"}), exitsWith(0));
}

TEST_F(Releases, TheVersionsOfTwoApplicationsAreNotCompared) {
  install({labelled(of("10.0.0", widgetCrd()), "app.kubernetes.io/name", "big")}, {"--name", "big"});
  EXPECT_THAT(applying({labelled(of("1.2.0", wider()), "app.kubernetes.io/name", "small")},
                       {"--name", "small", "--shared"}),
              exitsWith(3));
}

TEST_F(Releases, ADowngradeIsAWarningThatNamesBothVersions) {
  install({of("v1.10.0", wider())});
  const Json report = applying({of("v1.9.0", widgetCrd())}).json();
  EXPECT_EQ(report["verdict"], "warning");
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("downgrade from release v1.10.0 to v1.9.0"));
}

TEST_F(Releases, TheChartsVersionStandsInForLabels) {
  publish("1.0.0", operatorWith({widgetCrd()}));
  publish("1.1.0", operatorWith({wider()}));
  ASSERT_THAT(onChart("apply", "1.1.0"), exitsWith(0));
  EXPECT_THAT(onChart("diff", "1.0.0").json()["warnings"].dump(),
              HasSubstr("downgrade from release 1.1.0 to 1.0.0"));
}

TEST_F(Releases, LeavingTheExperimentalChannelIsNamed) {
  const char* channel = "gateway.networking.k8s.io/channel";
  install({annotated(wider(), channel, "experimental")});
  setSource({annotated(widgetCrd(), channel, "standard")});
  EXPECT_THAT(diff().json()["warnings"].dump(),
              HasSubstr("from the experimental channel to the standard one"));
}

TEST_F(Releases, TheNewestWinsAmongSetsThatShare) {
  install({of("1.0.0", widgetCrd())}, {"--name", "old"});
  EXPECT_THAT(applying({of("1.1.0", wider())}, {"--name", "new"}).message(crdName),
              HasSubstr("it has release 1.0.0, and this source has 1.1.0"));
  install({of("1.1.0", wider())}, {"--name", "new", "--shared"});

  setSource({annotated(of("1.0.0", widgetCrd()), "crdsync.io/shared", "true")});
  const Agent older(program({"run", "-f", source, "--name", "old"}));
  EXPECT_TRUE(older.becomesReady());
  EXPECT_TRUE(eventually([&] { return older.metric(R"(crdsync_passes_total{result="success"})") >= 1; }));
  EXPECT_TRUE(hasShape(widgetCrd()));
}

TEST_F(Releases, AnOlderShipperWhoseVersionIsGoneIsHeld) {
  install({of("2.0.0", crdWith({versionOf("v2", true, defaultProperties())}))}, {"--name", "new"});
  const Result result = applying({of("1.0.0", widgetCrd())}, {"--name", "old", "--shared"});
  EXPECT_THAT(result, exitsWith(3));
  EXPECT_THAT(result.message(crdName), HasSubstr("does not serve v1"));
}

TEST_F(Releases, ANewerShipperIsJudgedLikeAnyOther) {
  install({of("1.0.0", widgetCrd())}, {"--name", "old"});
  createWhole(blue);
  EXPECT_THAT(holding(applying({of("2.0.0", narrower())}, {"--name", "new", "--shared"})),
              ElementsAre("field-removed .spec.color"));
}

}  // namespace
}  // namespace crdsync::test
