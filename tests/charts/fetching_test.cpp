#include <algorithm>

#include "charts/chart_test.h"
#include "core/encoding.h"

namespace crdsync::test {
namespace {

constexpr const char* kPassword = "open-sesame-42";

/// The real registry, with a certificate of the control plane's CA.
class Registry {
 public:
  Registry(const ControlPlane& plane, bool needsLogin) : process_(commandFor(plane, needsLogin)) {
    if (!eventually([&] {
          return run({.arguments = {"curl", "--silent", "--insecure", "--noproxy", "*", "https://" + host}})
                     .exitCode == 0;
        }))
      throw Error("the registry did not start:\n" + process_.err());
  }

  const std::string host = fmt::format("127.0.0.1:{}", freePort());

 private:
  [[nodiscard]] Command commandFor(const ControlPlane& plane, bool needsLogin) const {
    Json settings = {
        {"version", "0.1"},
        {"storage", {{"filesystem", {{"rootdirectory", folder_.path()}}}}},
        {"http",
         {{"addr", host},
          {"tls", {{"certificate", plane.file("server.crt")}, {"key", plane.file("server.key")}}}}}};
    // kPassword, hashed by bcrypt.
    writeFile(folder_.path() / "logins",
              "team:$2b$04$lZX81pY80gJLo5PXo5yRdOlWS5Qs0AhugTMW7PEVCGv9pF9o5gFiK\n");
    if (needsLogin) settings["auth"]["htpasswd"] = {{"realm", "charts"}, {"path", folder_.path() / "logins"}};
    writeFile(folder_.path() / "settings", settings.dump());
    return {.arguments = {tool("docker-registry"), "serve", folder_.path() / "settings"}};
  }

  TemporaryFolder folder_;
  Process process_;
};

class Fetching : public ChartTest {
 protected:
  [[nodiscard]] Result rendered(const std::string& ref, const std::string& version = "1.0.0") const {
    return charted({"render", "--chart", ref, "--chart-version", version, "--set", "crds.enabled=true",
                    "--log-level", "debug"});
  }
  /// A chart that only gathers "shop".
  [[nodiscard]] std::map<std::string, std::optional<std::string>> dependingOn(
      const std::string& version) const {
    return {
        {"Chart.yaml", about("platform", "0.0.1") +
                           fmt::format("dependencies: [{{name: shop, version: '{}', repository: '{}'}}]\n",
                                       version, urlOf(repository))},
        {"values.yaml", "shop: {crds: {enabled: true}}\n"}};
  }
  [[nodiscard]] std::ptrdiff_t downloadsOf(const std::string& version) const {
    return std::ranges::count(repository.lines(), "/shop-" + version + ".tgz");
  }
  [[nodiscard]] bool arrives(const std::string& version) {
    return eventually([&] { return annotation(widgetCrd(), "crdsync.io/chart") == "shop-" + version; });
  }

  std::filesystem::path first = publish("1.0.0", operatorWith({widgetCrd()}));
};

TEST_F(Fetching, OneCommandShowsWhatAnUpgradeWouldDoToTheObjects) {
  helm({"install", "shop", first, "-n", ns, "--set", "crds.enabled=true"});
  createWhole(blue);
  publish("2.0.0", operatorWith({narrower()}));
  const Result result = onChart("diff", "2.0.0");
  EXPECT_THAT(result, exitsWith(3));
  EXPECT_THAT(result.message(crdName),
              AllOf(HasSubstr(".spec.color: field removed"), HasSubstr(ns + "/blue")));
}

TEST_F(Fetching, ComparesTwoVersionsWithNoCluster) {
  publish("1.1.0", operatorWith({wider()}));
  publish("2.0.0", operatorWith({narrower()}));
  EXPECT_THAT(onChart("diff", "1.1.0", {"--base", "1.0.0"}), exitsWith(1));
  EXPECT_THAT(onChart("diff", "2.0.0", {"--base", "1.0.0"}), exitsWith(3));
  EXPECT_THAT(takeRequests(), IsEmpty());
}

TEST_F(Fetching, ARepositorysPasswordComesFromHelmAndReachesNoOutput) {
  const PythonServer locked("files.py", {www, fmt::format("team:{}", kPassword)});
  EXPECT_THAT(rendered(urlOf(locked) + "/shop").err, HasSubstr("helm repo add"));
  helm({"repo", "add", "locked", urlOf(locked), "--username", "team", "--password", kPassword});
  const Result result = rendered(urlOf(locked) + "/shop");
  EXPECT_THAT(result.out, HasSubstr(crdName));
  const Result missing =
      rendered(fmt::format("http://team:{}@127.0.0.1:{}/shop", kPassword, locked.port()), "9.0.0");
  EXPECT_THAT(missing, exitsWith(2));
  EXPECT_THAT(result.everything() + missing.everything(), Not(HasSubstr(kPassword)));
}

TEST_F(Fetching, APasswordDoesNotFollowTheIndexToAnotherHost) {
  helm({"repo", "index", www, "--url", urlOf(repository)});
  const PythonServer locked("files.py", {www, fmt::format("team:{}", kPassword)});
  helm({"repo", "add", "locked", urlOf(locked), "--username", "team", "--password", kPassword,
        "--pass-credentials"});
  EXPECT_THAT(rendered(urlOf(locked) + "/shop"), exitsWith(0));
  EXPECT_THAT(repository.lines(), ElementsAre("/shop-1.0.0.tgz"));
}

TEST_F(Fetching, ReadsARegistry) {
  const Registry registry(plane, false);
  helm({"push", first, "oci://" + registry.host + "/charts"});
  helm({"push", publish("1.1.0", operatorWith({wider()})), "oci://" + registry.host + "/charts"});
  const std::string ref = "oci://" + registry.host + "/charts/shop";
  EXPECT_THAT(rendered(ref).out, HasSubstr("shop-1.0.0"));
  EXPECT_THAT(rendered(ref, "^1").out, HasSubstr("shop-1.1.0"));
}

TEST_F(Fetching, ARegistrysPasswordComesFromHelmOrDocker) {
  const Registry registry(plane, true);
  const std::string ref = "oci://" + registry.host + "/charts/shop";
  helm({"registry", "login", registry.host, "--username", "team", "--password", kPassword});
  helm({"push", first, "oci://" + registry.host + "/charts"});
  EXPECT_THAT(rendered(ref).out, HasSubstr(crdName));

  remove_all(home / ".config");
  EXPECT_THAT(rendered(ref).err, HasSubstr("helm registry login"));
  const std::string login = toBase64(fmt::format("team:{}", kPassword));
  writeFile(home / ".docker/config.json", Json{{"auths", {{registry.host, {{"auth", login}}}}}}.dump());
  const Result result = rendered(ref);
  EXPECT_THAT(result.out, HasSubstr(crdName));
  EXPECT_THAT(result.everything(), AllOf(Not(HasSubstr(kPassword)), Not(HasSubstr(login))));
}

TEST_F(Fetching, ALockFileChoosesWithinARangeAndNeverHidesABump) {
  publish("1.1.0", operatorWith({wider()}));
  GitRepo repo;
  repo.commit(dependingOn("^1.0.0"));
  EXPECT_THAT(charted({"render", "--repo", repo.path()}).out, HasSubstr("shop-1.1.0"));
  repo.commit({{"Chart.lock", "dependencies: [{name: shop, version: 1.0.0}]\n"}});
  EXPECT_THAT(charted({"render", "--repo", repo.path()}).out, HasSubstr("shop-1.0.0"));
  repo.commit(dependingOn("1.1.0"));
  EXPECT_THAT(charted({"render", "--repo", repo.path()}).out, HasSubstr("shop-1.1.0"));
  repo.commit(dependingOn("~1.1.0"));
  EXPECT_THAT(charted({"render", "--repo", repo.path()}).err, HasSubstr("helm dependency update"));
}

TEST_F(Fetching, ASubchartInAFolderGetsItsOwnDependencies) {
  for (const auto& [name, content] : dependingOn("1.0.0"))
    writeFile(scratch.path() / "platform" / name, content.value());
  writeFile(source / "Chart.yaml",
            about("top", "1.0.0") +
                "dependencies: [{name: platform, version: 0.0.1, repository: 'file://../platform'}]\n");
  EXPECT_THAT(charted({"render", "-f", source}).out, HasSubstr(crdName));
}

TEST_F(Fetching, TheAgentFollowsPinnedDependenciesThroughAnOutage) {
  GitRepo repo;
  repo.commit(dependingOn("1.0.0"));
  const Agent agent(withTools(program({"run", "--repo", repo.path(), "--interval", "100ms"})));
  ASSERT_TRUE(arrives("1.0.0"));
  publish("1.1.0", operatorWith({wider()}));
  writeFile(www / "down", "");
  const std::string commit = repo.commit({{"README.md", "The archive is at hand."}});
  EXPECT_TRUE(
      eventually([&] { return agent.metric("crdsync_revision_info{revision=\"" + commit + "\"}") == 1; }));
  EXPECT_EQ(downloadsOf("1.0.0"), 1);

  repo.commit(dependingOn("1.1.0"));
  EXPECT_TRUE(agent.logs("can't fetch the chart"));
  EXPECT_TRUE(agent.becomesReady());
  std::filesystem::remove(www / "down");
  EXPECT_TRUE(arrives("1.1.0"));
}

TEST_F(Fetching, TheAgentFollowsARange) {
  const Agent agent(withTools(program({"run", "--chart", urlOf(repository) + "/shop", "--chart-version",
                                       "1.x", "--set", "crds.enabled=true", "--interval", "200ms"})));
  ASSERT_TRUE(arrives("1.0.0"));
  publish("2.0.0", operatorWith({narrower()}));
  publish("1.1.0", operatorWith({wider()}));
  EXPECT_THAT(crdsync({"wait", crdName, "--revision", "1.1.0"}), exitsWith(0));
  EXPECT_TRUE(hasShape(widgetCrd()));
  EXPECT_EQ(downloadsOf("2.0.0"), 0);
}

}  // namespace
}  // namespace crdsync::test
