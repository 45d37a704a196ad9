#include "core/encoding.h"
#include "support/cluster_test.h"

namespace crdsync::test {
namespace {

class TakingOver : public ClusterTest {
 protected:
  void helmUpgrade(const std::vector<Json>& templates) {
    const std::filesystem::path chart = scratch.path() / "chart";
    remove_all(chart);
    writeFile(chart / "Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    for (const Json& object : templates)
      writeFile(chart / "templates" / (stringAt(object, "metadata", "name") + ".yaml"), object.dump(1));
    mustRun({.arguments = {tool("helm"), "upgrade", "--install", "shop", chart, "-n", ns, "--kubeconfig",
                           plane.file("kubeconfig")},
             .environment = {{"HOME", scratch.path()}}});
  }

  [[nodiscard]] Json converting(Json crd, const std::string& bundle) const {
    crd["spec"]["conversion"] = R"({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"],
      "clientConfig": {"url": "https://127.0.0.1:1/convert"}}})"_json;
    crd["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"] = bundle;
    return crd;
  }
  [[nodiscard]] std::string bundle(const char* file) const { return toBase64(readFile(plane.file(file))); }
  std::string liveBundle(const Json& crd) {
    return stringAt(live(crd), "spec", "conversion", "webhook", "clientConfig", "caBundle");
  }
};

TEST_F(TakingOver, FromHelmLeavesNothingForItsNextUpgradeToDelete) {
  const Json marked = annotated(configMap("marked"), "helm.sh/resource-policy", "keep");
  helmUpgrade({annotated(widgetCrd(), "helm.sh/resource-policy", "keep"), crdOf("Gadget"), marked,
               configMap("helms")});
  install({widgetCrd(), crdOf("Gadget"), configMap("marked")});
  const Json blue = create(widget("blue", {{"size", 1}}));
  install({labelled(widgetCrd(), "a", "b"), labelled(crdOf("Gadget"), "a", "b"),
           configMap("marked", {{"key", "new"}})});
  takeWrites();
  ASSERT_THAT(apply(), exitsWith(0));
  EXPECT_THAT(takeWrites(), testing::IsEmpty());

  helmUpgrade({configMap("next")});
  EXPECT_EQ(live(configMap("helms")), nullptr);
  for (const Json& object : {widgetCrd(), crdOf("Gadget"), marked, blue}) {
    ASSERT_NE(live(object), nullptr) << object;
    EXPECT_FALSE(live(object)["metadata"].contains("deletionTimestamp"));
  }
  install({annotated(widgetCrd(), "helm.sh/resource-policy-", "")});
  EXPECT_EQ(annotation(widgetCrd(), "helm.sh/resource-policy"), "");
}

TEST_F(TakingOver, KeepsOurOwnAndGardenersMarksThroughLaterCommits) {
  Json theirs = annotated(configMap("kept"), "crdsync.io/prune", "never");
  theirs["metadata"]["labels"]["gardener.cloud/deletion-protected"] = "true";
  admin.call({.method = "PATCH",
              .path = pathOf(theirs) + "?fieldManager=kustomize-controller",
              .body = theirs.dump(),
              .contentType = "application/apply-patch+yaml"},
             {});
  for (const char* value : {"first", "second"}) {
    setSource({configMap("kept", {{"key", value}})});
    ASSERT_THAT(apply({"--adopt"}), exitsWith(0));
    EXPECT_EQ(live(theirs)["metadata"]["annotations"]["crdsync.io/prune"], "never");
    EXPECT_EQ(live(theirs)["metadata"]["labels"]["gardener.cloud/deletion-protected"], "true");
  }
  EXPECT_EQ(apply().action("kept"), "unchanged");
}

TEST_F(TakingOver, FromFluxAndArgoCdMarksTheCrdAndThenFollowsGit) {
  struct Tool {
    const char* kind;
    std::vector<std::string> command;
    const char* mark;
    const char* value;
  };
  const char* argo = "argocd.argoproj.io/sync-options";
  for (const Tool& tool : std::vector<Tool>{
           {"Kustomization",
            {"apply", "--server-side", "--field-manager=kustomize-controller"},
            "kustomize.toolkit.fluxcd.io/prune",
            "disabled"},
           {"Release", {"create", "--field-manager=helm-controller"}, "helm.sh/resource-policy", "keep"},
           {"Argo", {"apply", "--field-manager=argocd-controller"}, argo, "Prune=false,Delete=false"},
           {"Application",
            {"apply", "--server-side", "--field-manager=argocd-controller"},
            argo,
            "Prune=false,Delete=false"}}) {
    SCOPED_TRACE(tool.kind);
    const Json crd = crdOf(tool.kind);
    const std::string& name = stringAt(crd, "metadata", "name");
    kubectl(tool.command, converting(crd, bundle("ca.crt")));
    install({converting(crd, "Cg==")});
    EXPECT_EQ(liveBundle(crd), bundle("ca.crt"));

    setSource({converting(crd, bundle("server.crt"))});
    EXPECT_EQ(apply().action(name), "configured");
    EXPECT_EQ(liveBundle(crd), bundle("server.crt"));
    setSource({crd});
    EXPECT_EQ(apply().action(name), "configured");
    EXPECT_EQ(live(crd)["spec"]["conversion"], Json({{"strategy", "None"}}));
    EXPECT_EQ(annotation(crd, tool.mark), tool.value);
  }
}

TEST_F(TakingOver, RemovesWhatLeavesGitAlthoughFluxHasAppliedItAgainButNotWhatFluxAdds) {
  install({configMap("a", {{"kept", "1"}, {"leaves", "2"}})});
  kubectl({"apply", "--server-side", "--field-manager=kustomize-controller"},
          configMap("a", {{"kept", "1"}, {"leaves", "2"}, {"added", "3"}}));
  install({configMap("a", {{"kept", "1"}})});
  EXPECT_EQ(live(configMap("a"))["data"], Json({{"kept", "1"}, {"added", "3"}}));
}

}  // namespace
}  // namespace crdsync::test
