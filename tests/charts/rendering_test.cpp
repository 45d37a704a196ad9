#include "charts/chart_test.h"

namespace crdsync::test {
namespace {

class Rendering : public ChartTest {
 protected:
  Rendering() { writeFile(source / "Chart.yaml", about("shop", "1.0.0")); }
};

TEST_F(Rendering, TakesOnlyTheCrdsOfFoldersTemplatesAndSubcharts) {
  writeFiles(source, operatorWith({widgetCrd()}));
  writeFiles(source, {{"crds/gadgets.yaml", crdOf("Gadget").dump(1)},
                      {"charts/part/Chart.yaml", about("part", "0.1.0")},
                      {"charts/part/templates/gizmos.yaml", crdOf("Gizmo").dump(1)}});
  writeFile(scratch.path() / "values.yaml", "crds: {enabled: true}\n");
  ASSERT_THAT(charted({"apply", "-f", source, "--values", scratch.path() / "values.yaml"}), exitsWith(0));
  for (const char* kind : {"Widget", "Gadget", "Gizmo"})
    EXPECT_EQ(annotation(crdOf(kind), "crdsync.io/state"), "Ready") << kind;
  EXPECT_TRUE(live(configMap("settings")).is_null());
}

TEST_F(Rendering, AChartWithNoCrdPointsToSet) {
  writeFiles(source, operatorWith({widgetCrd()}));
  const Result result = charted({"apply", "-f", source});
  EXPECT_THAT(result, exitsWith(2));
  EXPECT_THAT(result.out, HasSubstr("--set crds.enabled=true"));
}

TEST_F(Rendering, KnowsTheReleaseAndTheServersVersionButNotTheCluster) {
  const Json crd =
      annotated(widgetCrd(), "seen",
                "{{ .Release.Name }} {{ .Release.Namespace }} {{ .Capabilities.KubeVersion.Minor }} {{ len "
                "(lookup `v1` `Namespace` `` `default`) }}");
  writeFile(source / "templates/crd.yaml", crd.dump(1));
  ASSERT_THAT(charted({"apply", "-f", source, "--release", "mine"}), exitsWith(0));
  EXPECT_EQ(annotation(crd, "seen"),
            fmt::format("mine {} {} 0", ns, stringAt(admin.call({.path = "/version"}, {}), "minor")));
}

TEST_F(Rendering, ABundleThatDiffersEachTimeCausesNoWrite) {
  Json crd = widgetCrd();
  crd["spec"]["conversion"] = json(R"({'strategy': 'Webhook', 'webhook': {'conversionReviewVersions': ['v1'],
      'clientConfig': {'url': 'https://127.0.0.1:1/convert', 'caBundle': '{{ (genCA `shop` 30).Cert | b64enc }}'}}})");
  writeFile(source / "templates/crd.yaml", crd.dump(1));
  ASSERT_THAT(charted({"apply", "-f", source}), exitsWith(0));
  takeWrites();
  EXPECT_THAT(charted({"apply", "-f", source}), exitsWith(0));
  EXPECT_THAT(takeWrites(), IsEmpty());
}

TEST_F(Rendering, AFailureNamesItsCauseButNoValue) {
  writeFile(source / "templates/crd.yaml", "{{ fail (print `weak password ` .Values.password) }}");
  const Result result = charted({"render", "-f", source, "--set", "password=correct-horse"});
  EXPECT_THAT(result, exitsWith(2));
  EXPECT_THAT(result.everything(), AllOf(HasSubstr("weak password"), Not(HasSubstr("correct-horse"))));
}

TEST_F(Rendering, ValuesNeedAChart) {
  setSource({widgetCrd()});
  EXPECT_THAT(charted({"apply", "-f", source, "--set", "a=b"}).out, HasSubstr("are for a chart"));
}

TEST_F(Rendering, PruningByAChartLeavesWhatIsNoCrd) {
  GitRepo repo;
  repo.commit({{"crd.json", widgetCrd().dump()}, {"settings.json", configMap("settings").dump()}});
  ASSERT_THAT(charted({"apply", "--repo", repo.path(), "--name", "shop"}), exitsWith(0));
  repo.commit({{"crd.json", std::nullopt},
               {"settings.json", std::nullopt},
               {"Chart.yaml", about("shop", "1.0.0")},
               {"crds/crd.yaml", widgetCrd().dump(1)}});
  EXPECT_THAT(charted({"apply", "--repo", repo.path(), "--name", "shop", "--prune"}), exitsWith(0));
  EXPECT_FALSE(live(configMap("settings")).is_null());
}

TEST_F(Rendering, CrdsOnlyMakesABundleUsableWithReadAccess) {
  install({widgetCrd()});
  createWhole(blue);
  setSource(
      {narrower(), configMap("settings"),
       json("{'apiVersion': 'other.example.com/v1', 'kind': 'Unknown', 'metadata': {'generateName': 'a'}}")});
  const std::string reader =
      kubeconfigAllowing({rule("apiextensions.k8s.io", "customresourcedefinitions", {"get", "list"}),
                          rule(group, "*", {"get", "list"})});
  const Result result = diff({"--crds-only", "--kubeconfig", reader});
  EXPECT_THAT(result, exitsWith(3));
  EXPECT_EQ(result.json()["objects"].size(), 1);
  EXPECT_THAT(holding(result), ElementsAre("field-removed .spec.color"));
}

}  // namespace
}  // namespace crdsync::test
