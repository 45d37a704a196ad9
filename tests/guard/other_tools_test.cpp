#include "guard/guard_test.h"

namespace crdsync::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class OtherTools : public GuardTest {
 protected:
  OtherTools() { startGuard(); }

  [[nodiscard]] Result runTool(const std::string& name, std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), tool(name));
    return {run({.arguments = std::move(arguments),
                 .environment = {{"HOME", scratch.path().string()},
                                 {"KUBECONFIG", plane.file("kubeconfig").string()}}})};
  }
  /// `apply` must fail with a readable reason on a harmful change, and make a harmless one.
  void expectGuarded(const std::function<Result(const Json&)>& apply) {
    ASSERT_THAT(apply(widgetCrd()), exitsWith(0));
    createWhole(blue);
    const Result harmful = apply(withoutColor());
    EXPECT_NE(harmful.exitCode, 0);
    EXPECT_THAT(harmful.err, AllOf(HasSubstr(".spec.color: field removed"), HasSubstr(ns + "/blue")));
    EXPECT_THAT(apply(withProperty("shape", {{"type", "string"}})), exitsWith(0));
    EXPECT_THAT(live(widgetCrd()).dump(), HasSubstr("shape"));
    EXPECT_EQ(storedAfterAWrite(blue)["spec"], blue["spec"]);
  }
};

TEST_F(OtherTools, KubectlIsStopped) {
  expectGuarded([&](const Json& crd) {
    setSource({crd});
    return runTool("kubectl", {"apply", "-f", source});
  });
  setSource({withoutColor()});
  EXPECT_THAT(runTool("kubectl", {"replace", "--force", "-f", source}).err, HasSubstr("it has 1 object"));
}

TEST_F(OtherTools, HelmIsStoppedAndItsUninstallSparesTheCrd) {
  const std::filesystem::path chart = scratch.path() / "chart";
  writeFile(chart / "Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n");
  expectGuarded([&](const Json& crd) {
    writeFile(chart / "templates/crd.yaml", crd.dump());
    return runTool("helm", {"upgrade", "--install", "shop", chart, "-n", ns});
  });
  EXPECT_NE(runTool("helm", {"uninstall", "shop", "-n", ns}).exitCode, 0);
  EXPECT_FALSE(live(widgetCrd())["metadata"].contains("deletionTimestamp"));
  EXPECT_EQ(live(blue)["spec"], blue["spec"]);
}

// The CLI applies a folder of the user's only in `install`, which then waits in vain for Flux's own pods.
TEST_F(OtherTools, FluxIsStopped) {
  expectGuarded([&](const Json& crd) {
    setSource({crd});
    writeFile(source / "kustomization.yaml", "resources: [" + crdName + ".json]\n");
    Result result = runTool("flux", {"install", "--manifests", source, "-n", ns, "--timeout", "5s"});
    if (result.err.find("verifying installation") != std::string::npos) result.exitCode = 0;
    return result;
  });
}

}  // namespace
}  // namespace crdsync::test
