#include <csignal>

#include "ship/installed.h"
#include "support/cluster_test.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class ExampleController : public ClusterTest {
 protected:
  /// Starts the controller, calls `meanwhile` once it runs, and stops it.
  Result runUntilStopped(const std::filesystem::path& controller, const std::function<void()>& meanwhile) {
    Command command = programCommand({});
    command.arguments = {controller};
    command.environment["KUBECONFIG"] = plane.file("kubeconfig");
    Process process(command);
    const auto runs = [&] { return process.out().find("Running") != std::string::npos; };
    if (eventually([&] { return runs() || process.hasExited(); }) && runs()) {
      meanwhile();
      kill(process.id(), SIGINT);
    }
    return {process.wait(std::chrono::seconds(60))};
  }
};

TEST_F(ExampleController, BuildsAgainstTheInstalledPackageAndDeploysAndDestroysItsCrds) {
  const std::filesystem::path build = scratch.path() / "build";
  copy(sourceDir() / "examples/controller", source, std::filesystem::copy_options::recursive);
  mustRun({.arguments = {CRDSYNC_CMAKE, "-GNinja", "-S", source, "-B", build,
                         "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
                         "-DCMAKE_PREFIX_PATH=" + installedPrefix().string()},
           .environment = {{"CXXFLAGS", CRDSYNC_CXX_FLAGS}}});
  mustRun({.arguments = {CRDSYNC_CMAKE, "--build", build}});
  EXPECT_THAT(readFile(build / "compile_commands.json"), Not(HasSubstr("-Wconversion")));
  remove_all(source);

  group = "controller.example.com";
  ns = "default";
  const Json sample = widget("sample", {});
  const auto expectDeployed = [&] { EXPECT_EQ(stringAt(live(sample), "spec", "color"), "blue"); };
  EXPECT_THAT(runUntilStopped(build / "widget-controller", expectDeployed), exitsWith(0));
  EXPECT_EQ(live(widgetCrd()), nullptr);

  const Json foreign = widget("foreign", {{"color", "red"}});
  const Result guarded = runUntilStopped(build / "widget-controller", [&] { create(foreign); });
  EXPECT_THAT(guarded, exitsWith(3));
  EXPECT_EQ(live(sample), nullptr);
  EXPECT_NE(live(foreign), nullptr);
}

}  // namespace
}  // namespace crdsync::test
