#include "ship/deployed.h"

#include "core/text.h"

namespace crdsync::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class Manifests : public DeployedTest {
 protected:
  /// The path that the kubelet would ask for. Its port must be the one that crdsync listens on.
  [[nodiscard]] std::string probePath(const std::string& probe) const {
    const Json spec = container();
    const Json& port = at(spec, "ports").at(0);
    EXPECT_EQ(at(spec, probe, "httpGet", "port"), at(port, "name"));
    EXPECT_THAT(at(spec, "args").get<std::vector<std::string>>(),
                Contains("--listen=:" + at(port, "containerPort").dump()));
    return stringAt(spec, probe, "httpGet", "path");
  }
};

TEST_F(Manifests, MakePodsThatTheRestrictedLevelAdmits) {
  deploy(sourceDir() / "deploy/namespace");
  create(labelled({{"apiVersion", "v1"}, {"kind", "Namespace"}, {"metadata", {{"name", "shop"}}}},
                  "pod-security.kubernetes.io/enforce", "restricted"));
  for (const char* folder :
       {"agent", "examples/agent", "examples/sidecar", "examples/init-container", "examples/guard"}) {
    SCOPED_TRACE(folder);
    deploy(sourceDir() / "deploy" / folder);
    EXPECT_THAT(kubectl({"create", "--dry-run=server"}, pod()), HasSubstr("created"));

    Json lax = pod();
    lax["spec"]["containers"][0].erase("securityContext");
    EXPECT_THAT(errorOf([&] { kubectl({"create", "--dry-run=server"}, lax); }),
                HasSubstr("violates PodSecurity \"restricted"));
  }
  kubectl({"delete", "-k", sourceDir() / "deploy/examples/guard"});
}

TEST_F(Manifests, RunAnAgentThatAppliesAndRepairsCrdsWithNoOtherRights) {
  repo.commit({{"widgets.json", widgetCrd().dump()}});
  deployOverlay("agent");
  Agent agent(command());
  ASSERT_TRUE(agent.becomesReady());
  EXPECT_EQ(agent.request(probePath("readinessProbe")).status, 200);
  EXPECT_EQ(agent.request(probePath("livenessProbe")).status, 200);

  patch(widgetCrd(), {{"spec", {{"versions", Json::array({versionOf("v1", true, Json::object())})}}}});
  EXPECT_TRUE(
      eventually([&] { return live(widgetCrd())["spec"]["versions"] == widgetCrd()["spec"]["versions"]; }));
  EXPECT_THAT(kubectl({"get", "events", "-n", "default"}), HasSubstr(crdName));
  EXPECT_THAT(kubectl({"get", "lease", "crdsync-shop", "-n", ns}),
              HasSubstr(stringAt(pod(), "metadata", "name")));
  EXPECT_EQ(agent.terminate(), 0);
  // The default role reads no objects, so it can't look for old values in the fields that come back.
  for (const std::string& line : split(agent.log(), '\n'))
    EXPECT_THAT(line, testing::AnyOf(Not(HasSubstr("forbidden")), HasSubstr("not examined")));
}

TEST_F(Manifests, RunASidecarWhoseStartupProbePassesOnlyOnceTheCrdsAreServed) {
  repo.commit({{"widgets.json", "{"}});
  deployOverlay("examples/controller", {"sidecar"}, {"CRDSYNC_INTERVAL=100ms"});
  EXPECT_EQ(container()["restartPolicy"], "Always");
  const Agent sidecar(command());
  ASSERT_TRUE(sidecar.logs("widgets.json"));
  const std::string startup = probePath("startupProbe");
  EXPECT_EQ(sidecar.request(startup).status, 503);
  EXPECT_EQ(sidecar.request(probePath("livenessProbe")).status, 200);

  repo.commit({{"widgets.json", widgetCrd().dump()}});
  ASSERT_TRUE(eventually([&] { return sidecar.request(startup).status == 200; }));
  EXPECT_THAT(kubectl({"get", "--raw", "/apis/" + group + "/v1"}), HasSubstr("widgets"));
  EXPECT_THAT(sidecar.log(), Not(HasSubstr("forbidden")));
}

TEST_F(Manifests, RunAnInitContainerThatExitsOnceTheCrdsAreServed) {
  repo.commit({{"widgets.json", widgetCrd().dump()}});
  deployOverlay("examples/controller", {"init-container"});
  EXPECT_FALSE(container().contains("restartPolicy"));
  const Result result = runProgram(command());
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_THAT(result.err, Not(HasSubstr("forbidden")));
  EXPECT_THAT(kubectl({"get", "--raw", "/apis/" + group + "/v1"}), HasSubstr("widgets"));
  EXPECT_EQ(command().environment.at("CRDSYNC_ACCEPT"), "");
}

TEST_F(Manifests, LeaveTheNamespaceWithTheRecordAndObjectsWhenUninstalled) {
  install({configMap("ours")}, {"--name", "shop"});
  for (const std::string component : {"", "sidecar", "init-container"}) {
    SCOPED_TRACE(component);
    component.empty() ? deployOverlay("agent") : deployOverlay("examples/controller", {component});
    kubectl({"delete", "--wait=false", "-k", scratch.path() / "overlay"});
    EXPECT_EQ(live(deployed("Deployment")), nullptr);
    EXPECT_EQ(kubectl({"get", "namespace", ns, "-o", "jsonpath={.status.phase}"}), "Active");
    EXPECT_THAT(crdsync({"status", "--name", "shop"}).out, HasSubstr("1 Ready"));
  }
}

TEST_F(Manifests, StartTheSidecarBeforeTheControllersOwnInitContainers) {
  edit("examples/controller/controller.yaml", "      containers:\n",
       "      initContainers: [{name: own, image: own}]\n      containers:\n");
  deployOverlay("examples/controller", {"sidecar"});
  EXPECT_EQ(pod()["spec"]["initContainers"].size(), 2);
  EXPECT_EQ(container()["name"], "crdsync");
}

TEST_F(Manifests, RunAGuardThatRegistersItselfWithNoOtherRights) {
  install({widgetCrd()});
  create(widget("blue", {{"color", "navy"}}));
  const int port = freePort();
  const Json address = {{"op", "replace"},
                        {"path", "/webhooks/0/clientConfig"},
                        {"value", {{"url", "https://127.0.0.1:" + std::to_string(port)}}}};
  const Json groups = {{"op", "replace"}, {"path", "/rules/0/apiGroups"}, {"value", Json::array({group})}};
  const auto patchOf = [](const char* kind, const Json& operation) {
    return Json{{"target", {{"kind", kind}}}, {"patch", Json::array({operation}).dump()}};
  };
  writeFile(scratch.path() / "overlay/kustomization.yaml",
            Json{{"namespace", ns},
                 {"resources", Json::array({"../deploy/examples/guard"})},
                 {"patches", Json::array({patchOf("ValidatingWebhookConfiguration", address),
                                          patchOf("ClusterRole", groups)})}}
                .dump());
  deploy(scratch.path() / "overlay");
  awaitPermission({"list", crdName});
  const Agent guard(command(), port);
  EXPECT_EQ(guard.request("/readyz").status, 200);

  const Json narrower = widgetCrd({{"size", {{"type", "integer"}}}});
  EXPECT_TRUE(eventually([&] {
    return errorOf([&] {
             kubectl({"apply", "--server-side", "--force-conflicts", "--dry-run=server"}, narrower);
           }).find("field removed") != std::string::npos;
  }));
  create(annotated(narrower, "crdsync.io/accept", ".spec.color"));
  EXPECT_THAT(crdsync({"backups"}).out, HasSubstr(crdName));
  EXPECT_THAT(guard.log(), Not(HasSubstr("forbidden")));
  kubectl({"delete", "validatingwebhookconfiguration", "crdsync-guard"});
}

TEST_F(Manifests, GiveTheGuardTheFilesOfCertManager) {
  writeFile(scratch.path() / "overlay/kustomization.yaml",
            "resources: [../deploy/guard]\ncomponents: [../deploy/components/cert-manager]\n");
  EXPECT_THAT(mustRun({.arguments = {tool("kustomize"), "build", scratch.path() / "overlay"}}),
              testing::AllOf(HasSubstr("--tls-cert-file=/etc/crdsync/tls/tls.crt"),
                             HasSubstr("inject-ca-from: crdsync-system/crdsync-guard")));
}

TEST(Alerts, PassPromtool) {
  EXPECT_THAT(
      mustRun({.arguments = {tool("promtool"), "check", "rules", sourceDir() / "deploy/alerts/rules.yaml"}}),
      HasSubstr("SUCCESS"));
  EXPECT_THAT(mustRun({.arguments = {tool("promtool"), "test", "rules",
                                     sourceDir() / "tests/data/alerts_test.yaml"}}),
              HasSubstr("SUCCESS"));
}

}  // namespace
}  // namespace crdsync::test
