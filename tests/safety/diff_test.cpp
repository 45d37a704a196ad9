#include "support/cluster_test.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Diff : public ClusterTest {
 protected:
  std::string readOnly() { return kubeconfigAllowing(Json::array({rule("*", "*", {"get", "list"})})); }

  /// The added and removed lines of the text form.
  [[nodiscard]] std::vector<std::string> changedLines(std::vector<std::string> flags) const {
    flags.insert(flags.end(), {"-o", "text"});
    std::vector<std::string> lines;
    std::istringstream text(diff(std::move(flags)).out);
    for (std::string line; std::getline(text, line);) {
      const bool change = (line.starts_with('+') || line.starts_with('-')) && !line.starts_with("+++") &&
                          !line.starts_with("---");
      if (change) lines.push_back(line[0] + line.substr(line.find_first_not_of(' ', 1)));
    }
    return lines;
  }

  [[nodiscard]] Json deployment(const std::string& image) const {
    Json manifest = R"({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
      "spec": {"selector": {"matchLabels": {"app": "web"}}, "template": {"metadata": {"labels": {"app": "web"}},
        "spec": {"containers": [{"name": "web", "resources": {"limits": {"cpu": 0.5}}, "ports": [{"containerPort": 80}],
          "env": [{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]}]}}}})"_json;
    manifest["metadata"]["namespace"] = ns;
    manifest["spec"]["template"]["spec"]["containers"][0]["image"] = image;
    return manifest;
  }
};

TEST_F(Diff, ExitsByWhatWouldHappenAndPersistsNothing) {
  install({widgetCrd(), configMap("a")});
  create(widget("blue", {{"color", "navy"}}));
  takeWrites();
  EXPECT_THAT(diff(), exitsWith(0));
  EXPECT_THAT(takeWrites(), testing::IsEmpty());
  setSource({widgetCrd(), configMap("a", {{"key", "new"}}), configMap("b")});
  EXPECT_THAT(diff(), exitsWith(1));
  setSource({widgetCrd({{"size", {{"type", "integer"}}}})});
  EXPECT_THAT(diff(), exitsWith(3));
  EXPECT_THAT(diff({"-o", "text"}).out,
              HasSubstr("- v1 .spec.color: field removed [breaking] 1 object affected (" + ns +
                        "/blue; by manager: someone 1)"));
  setSource({widgetCrd({{"size", {{"type", "integer"}}}}), configMap("a", {{"bad key", ""}})});
  EXPECT_THAT(diff(), exitsWith(2));
  EXPECT_THAT(takeWrites(), testing::Each(HasSubstr("dryRun=All")));
}

TEST_F(Diff, JudgesTheStateAfterTheWholeChange) {
  install({widgetCrd()});
  Json properties = defaultProperties();
  properties["shape"] = {{"type", "string"}};
  Json elsewhere = configMap("elsewhere");
  elsewhere["metadata"]["namespace"] = ns + "-new";
  Json gadget = widget("gadget", {{"size", 1}});
  gadget["kind"] = "Gadget";
  const Json space = {{"apiVersion", "v1"}, {"kind", "Namespace"}, {"metadata", {{"name", ns + "-new"}}}};
  setSource({space, elsewhere, widgetCrd(properties), widget("round", {{"shape", "round"}}), crdOf("Gadget"),
             gadget});
  const Result result = diff();
  EXPECT_THAT(result, exitsWith(1));
  EXPECT_THAT(stringAt(result.object("round"), "unchecked"), HasSubstr("validated against the proposed CRD"));
  EXPECT_THAT(stringAt(result.object("elsewhere"), "unchecked"),
              HasSubstr("which the source has yet to create"));
  EXPECT_FALSE(result.object(crdName).contains("unchecked"));

  setSource({widgetCrd(properties), widget("typo", {{"shap", "round"}, {"size", "big"}}), elsewhere, gadget});
  const Result invalid = diff();
  EXPECT_THAT(invalid.message("typo"), testing::AllOf(HasSubstr(".spec.shap"), HasSubstr(".spec.size")));
  EXPECT_EQ(invalid.action("elsewhere"), "failed");
  EXPECT_EQ(invalid.action("gadget"), "failed");
}

TEST_F(Diff, ShowsNoDefaultsWithOrWithoutWritePermission) {
  const Json rules = R"({"rules": {"type": "array", "items": {"type": "object", "properties": {
      "path": {"type": "string"}, "action": {"type": "string", "default": "keep"}}}}})"_json;
  const auto routes = [&](const std::string& path) {
    return widget("routes", {{"rules", {{{"path", "/a"}}, {{"path", path}}}}});
  };
  install(
      {widgetCrd(rules), routes("/b"), deployment("web:1"), configMap("a", {{"kept", "1"}, {"gone", "2"}})});
  patch(configMap("a"), {{"data", {{"theirs", "3"}}}});
  setSource({widgetCrd(rules), routes("/c"), deployment("web:2"), configMap("a", {{"kept", "1"}})});
  const auto expected =
      testing::ElementsAre("-gone: \"2\"", "-image: web:1", "+image: web:2", "-path: /b", "+path: /c");
  EXPECT_THAT(changedLines({}), expected);
  const std::string reader = readOnly();
  EXPECT_THAT(changedLines({"--kubeconfig", reader}), expected);
  const Result result = diff({"--kubeconfig", reader});
  EXPECT_THAT(result, exitsWith(1));
  EXPECT_EQ(result.object("web")["unchecked"], "no permission for a dry run");
}

TEST_F(Diff, FindsNoChangeInWhatKubectlOrHelmInstalledFromTheSameManifests) {
  kubectl({"apply"}, widgetCrd());
  kubectl({"apply"}, deployment("web:1"));
  setSource({widgetCrd(), deployment("web:1")});
  EXPECT_THAT(diff({"--kubeconfig", readOnly()}), exitsWith(0));
  EXPECT_THAT(diff().object("web")["steps"].dump(), HasSubstr("kubectl-client-side-apply"));

  remove(deployment(""));
  kubectl({"create", "--field-manager=helm"}, labelled(deployment("web:1"), "chart", "web"));
  EXPECT_THAT(changedLines({}), testing::ElementsAre("-labels:", "-chart: web"));
  EXPECT_THAT(changedLines({"--kubeconfig", readOnly()}), testing::ElementsAre("-labels:", "-chart: web"));
}

TEST_F(Diff, AgreesWithApplyOnCustomValuesThatLookLikeBuiltInDefaults) {
  const Json crd =
      widgetCrd({{"free", {{"type", "object"}, {"x-kubernetes-preserve-unknown-fields", true}}}});
  install(
      {crd,
       widget("w", R"({"free": {"list": [{"a": 1, "protocol": "TCP"}], "limits": {"a": "1.10"}}})"_json)});
  setSource({crd, widget("w", R"({"free": {"list": [{"a": 1}], "limits": {"a": "1.1"}}})"_json)});
  EXPECT_THAT(changedLines({}), testing::ElementsAre(R"(-a: "1.10")", R"(+a: "1.1")", "-protocol: TCP"));
}

TEST_F(Diff, FailsWhatTheServerWouldRefuseOrNeverServe) {
  Json size = R"({"type": "integer", "x-kubernetes-validations": [{"rule": "self < 5"}]})"_json;
  install({widgetCrd({{"size", size}})});
  size["description"] = "Only this changes.";
  Json clash = crdOf("Gadget");
  clash["spec"]["names"]["kind"] = "Widget";
  setSource({widgetCrd({{"size", size}}), widget("big", {{"size", 9}})});
  EXPECT_EQ(diff().action("big"), "failed");
  setSource({clash});
  EXPECT_THAT(diff().message("gadgets." + group), HasSubstr("names conflict"));
  Json moved = widgetCrd({{"size", size}});
  moved["spec"]["scope"] = "Cluster";
  setSource({moved});
  EXPECT_THAT(diff({"--kubeconfig", readOnly()}), exitsWith(2));
}

TEST_F(Diff, HoldsAndPrunesWithReadPermissionAlone) {
  install({widgetCrd(), configMap("old")});
  create(widget("blue", {{"color", "navy"}}));
  setSource({widgetCrd({{"size", {{"type", "integer"}}}})});
  const Result result = diff({"--kubeconfig", readOnly(), "--prune", "--name", "default"});
  EXPECT_THAT(result, exitsWith(3));
  EXPECT_EQ(result.action("old"), "skipped");
  setSource({widgetCrd()});
  EXPECT_EQ(diff({"--kubeconfig", readOnly(), "--prune", "--name", "default"}).action("old"), "deleted");
  EXPECT_NE(live(configMap("old")), nullptr);
}

TEST_F(Diff, IsColouredOnATerminalUnlessNoColorIsSet) {
  setSource({configMap("a")});
  Command onTerminal = program({"diff", "-f", source});
  onTerminal.arguments.insert(onTerminal.arguments.begin(),
                              {"python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])"});
  onTerminal.environment["NO_COLOR"] = std::nullopt;
  EXPECT_THAT(mustRun(onTerminal), HasSubstr("\x1b[32m+"));
  onTerminal.environment["NO_COLOR"] = "1";
  EXPECT_THAT(mustRun(onTerminal), Not(HasSubstr("\x1b[32m")));
  EXPECT_THAT(diff({"-o", "text"}).out, Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace crdsync::test
