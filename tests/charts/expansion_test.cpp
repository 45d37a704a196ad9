#include "charts/chart_test.h"

namespace crdsync::test {
namespace {

/// Helm has installed the first version, and there is an object.
class Expansion : public ChartTest {
 protected:
  Expansion() {
    helm({"install", "shop", publish("1.0.0", operatorWith({widgetCrd(), crdOf("Gadget")})), "-n", ns,
          "--set", "crds.enabled=true"});
    createWhole(blue);
    repo.commit(
        {{"clusters/production/infrastructure.yaml",
          "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: infrastructure, "
          "namespace: flux-system}\n"
          "spec: {path: ./infrastructure/controllers, sourceRef: {kind: GitRepository, name: "
          "flux-system}}\n"},
         {"infrastructure/controllers/kustomization.yaml", "resources: [shop.yaml]\n"},
         {"apps/base/kustomization.yaml", "resources: [settings.yaml]\n"},
         {"apps/base/settings.yaml", configMap("app").dump()},
         {"apps/production/kustomization.yaml",
          "resources: [../base]\ncommonAnnotations: {stage: production}\n"},
         {"apps/staging/kustomization.yaml", "resources: [../base]\ncommonAnnotations: {stage: staging}\n"}});
    release("1.0.0");
  }

  void release(const std::string& version, const std::string& values = "values: {crds: {enabled: true}}",
               const std::string& more = "") {
    repo.commit({{"infrastructure/controllers/shop.yaml",
                  fmt::format(R"(apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {{name: shop, namespace: {0}}}
spec: {{url: "{1}"}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {{name: shop, namespace: {0}}}
spec:
  chart: {{spec: {{chart: shop, version: "{2}", sourceRef: {{kind: HelmRepository, name: shop}}}}}}
  {3}
{4})",
                              ns, urlOf(repository), version, values, more)}});
  }
  [[nodiscard]] Result pullRequest(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"diff", "--repo", repo.path(), "--crds-only"});
    return charted(std::move(flags));
  }

  GitRepo repo;
};

TEST_F(Expansion, AHarmfulBumpOfAHelmReleaseGetsAHeldCommentThatNamesTheObjects) {
  EXPECT_EQ(pullRequest().json()["verdict"], "unchanged");
  publish("1.1.0", operatorWith({wider(), crdOf("Gadget")}));
  release("1.1.0");
  EXPECT_EQ(pullRequest().json()["verdict"], "safe");
  publish("2.0.0", operatorWith({narrower(), crdOf("Gadget")}));
  release("2.0.0");
  const Result comment = pullRequest({"-o", "markdown"});
  EXPECT_THAT(comment, exitsWith(3));
  EXPECT_THAT(comment.out, AllOf(HasSubstr("held"), HasSubstr(".spec.color"), HasSubstr(ns + "/blue")));
  EXPECT_THAT(pullRequest({"--base", "HEAD~1"}), exitsWith(3));
  EXPECT_THAT(takeWrites(), IsEmpty());
}

TEST_F(Expansion, CrdsThatLeaveTheReleaseAreShownAndHeldIfTheyHaveObjects) {
  release("1.0.0", "values: {}");
  const Result result = pullRequest();
  EXPECT_THAT(result.message(crdName),
              AllOf(HasSubstr("the CRD is dropped from HelmRelease"), HasSubstr(ns + "/blue")));
  EXPECT_EQ(result.action(crdName), "held");
  EXPECT_EQ(result.action("gadgets." + group), "deleted");
  patch(widgetCrd(), annotated({}, "helm.sh/resource-policy", "keep"));
  EXPECT_EQ(pullRequest().action(crdName), "skipped");
}

TEST_F(Expansion, ValuesComeFromTheSourceOrTheReleaseIsNotExamined) {
  const std::string from = "valuesFrom: [{kind: ConfigMap, name: values}]";
  release("1.0.0", from, "---\n" + configMap("values", {{"values.yaml", "crds: {enabled: true}"}}).dump());
  EXPECT_EQ(pullRequest().action(crdName), "unchanged");
  release("1.0.0", from);
  const Json report = pullRequest().json();
  EXPECT_EQ(report["verdict"], "warning");
  EXPECT_THAT(report["warnings"].dump(),
              AllOf(HasSubstr("not examined: HelmRelease"), HasSubstr("is not in the source")));
}

TEST_F(Expansion, ABumpIsNeverGreenWithoutTheFlagOrTheChart) {
  release("2.0.0");
  for (const Result& result :
       {charted({"diff", "--repo", repo.path(), "--path", "infrastructure", "--base", "HEAD~1"}),
        pullRequest({"--base", "HEAD~1"}), pullRequest()}) {
    EXPECT_EQ(result.json()["verdict"], "warning") << result.out;
    EXPECT_THAT(result.out, HasSubstr("not examined"));
  }
}

TEST_F(Expansion, AReleaseThatGoesOrIsRenamedTakesItsCrdsAlong) {
  patch(
      widgetCrd(),
      {{"metadata",
        {{"labels", {{"helm.toolkit.fluxcd.io/name", "shop"}, {"helm.toolkit.fluxcd.io/namespace", ns}}}}}});
  release("1.0.0", "values: {crds: {enabled: true}}\n  releaseName: other");
  EXPECT_THAT(pullRequest().message(crdName),
              AllOf(HasSubstr("Flux uninstalls the old release first"), HasSubstr(ns + "/blue")));
  EXPECT_EQ(pullRequest({"--base", "HEAD~1"}).json()["verdict"], "warning");

  repo.commit({{"infrastructure/controllers/shop.yaml", configMap("left").dump()}});
  EXPECT_THAT(pullRequest().json()["warnings"].dump(), HasSubstr("If this change removes it"));
  const Json definition =
      Json::parse(replaceAll(crdOf("HelmRelease").dump(), group, "helm.toolkit.fluxcd.io"));
  applyElsewhere(definition);
  const Json applied = {{"apiVersion", "helm.toolkit.fluxcd.io/v1"},
                        {"kind", "HelmRelease"},
                        {"spec", Json::object()},
                        {"metadata",
                         {{"name", "shop"},
                          {"namespace", ns},
                          {"labels",
                           {{"kustomize.toolkit.fluxcd.io/name", "infrastructure"},
                            {"kustomize.toolkit.fluxcd.io/namespace", "flux-system"}}}}}};
  createWhole(applied);
  EXPECT_TRUE(eventually(
      [&] { return pullRequest().message(crdName).find("has left the source") != std::string::npos; }));
  // The other tests of the suite share the cluster, and would take this CRD for one of a removed release.
  remove(widgetCrd());
  EXPECT_TRUE(eventually([&] { return live(widgetCrd()).is_null(); }));
}

TEST_F(Expansion, ACrdThatMovesFromTheTemplatesToTheFolderIsDeletedOnTheWay) {
  Files chart = operatorWith({crdOf("Gadget")});
  chart["crds/widgets.yaml"] = "---\n# Source: shop/templates/widgets.yaml\n" + widgetCrd().dump(1);
  publish("1.1.0", chart);
  release("1.1.0", "values: {crds: {enabled: true}}\n  upgrade: {crds: CreateReplace}");
  EXPECT_EQ(pullRequest().action(crdName), "held");
  EXPECT_EQ(pullRequest({"--base", "HEAD~1"}).json()["verdict"], "warning");
}

TEST_F(Expansion, TheChartIsRenderedAsFluxWouldUpgradeIt) {
  const std::string byPath =
      "valuesFrom: [{kind: ConfigMap, name: values, valuesKey: crds, targetPath: crds.enabled}]";
  for (const auto& [enabled, action] : {std::pair("true", "unchanged"), std::pair("false", "held")}) {
    release("1.0.0", byPath, "---\n" + configMap("values", {{"crds", enabled}}).dump());
    EXPECT_EQ(pullRequest().action(crdName), action);
  }
  EXPECT_THAT(charted({"diff", "--repo", repo.path(), "--path", "infrastructure", "--base", "HEAD~1"}).out,
              HasSubstr("not examined: what ConfigMap"));

  release("1.0.0", "values: {crds: {enabled: '${CRDS:=false}'}}");
  EXPECT_THAT(pullRequest().out, HasSubstr("may depend on a variable"));
  release("1.0.0", "values: {crds: {enabled: true}, host: '${DOMAIN}'}");
  EXPECT_EQ(pullRequest().json()["verdict"], "unchanged");

  publish("1.1.0",
          {{"templates/crd.yaml", "{{- if .Release.IsInstall }}\n" + widgetCrd().dump(1) + "\n{{- end }}"}});
  release("1.1.0");
  EXPECT_EQ(pullRequest().action(crdName), "held");
}

TEST_F(Expansion, AKustomizationThatPatchesAReleaseOrReadsAnotherRepositoryIsNotExamined) {
  const auto verdictWith = [&](const std::string& spec) {
    repo.commit(
        {{"clusters/production/more.yaml",
          "{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: upstream}}\n---\n"
          "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: more}, spec: "
          "{path: ./infrastructure, " +
              spec + "}}"}});
    return pullRequest().json()["verdict"];
  };
  const std::string own = "sourceRef: {kind: GitRepository, name: flux-system}";
  EXPECT_EQ(verdictWith(own + ", patches: [{patch: a, target: {kind: ClusterIssuer}}]"), "unchanged");
  EXPECT_EQ(verdictWith(own + ", patches: [{patch: a, target: {kind: HelmRelease}}]"), "warning");
  EXPECT_EQ(verdictWith("sourceRef: {kind: GitRepository, name: upstream}"), "warning");
}

TEST_F(Expansion, OverlaysThatClashAreNamed) {
  EXPECT_THAT(charted({"render", "--repo", repo.path()}).err,
              AllOf(HasSubstr("apps/production/kustomization.yaml"),
                    HasSubstr("apps/staging/kustomization.yaml"), HasSubstr("overlays clash")));
}

TEST_F(Expansion, AnApplicationIsRenderedWithItsParameters) {
  publish("2.0.0", operatorWith({narrower()}));
  Json application = json(
      R"({'apiVersion': 'argoproj.io/v1alpha1', 'kind': 'Application', 'metadata': {'name': 'shop'}, 'spec': {'source':
      {'chart': 'shop', 'targetRevision': '2.0.0', 'helm': {'parameters': [{'name': 'crds.enabled', 'value': 'true'}]}}}})");
  application["spec"]["source"]["repoURL"] = urlOf(repository);
  setSource({application});
  EXPECT_THAT(holding(charted({"diff", "-f", source, "--crds-only"})),
              ElementsAre("field-removed .spec.color"));
  EXPECT_THAT(charted({"render", "-f", source, "--crds-only"}).out, HasSubstr(crdName));
  EXPECT_THAT(charted({"apply", "-f", source, "--crds-only"}).out, HasSubstr("no CRDs found"));
}

}  // namespace
}  // namespace crdsync::test
