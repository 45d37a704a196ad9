#include "support/change_test.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;

class Fleet : public ChangeTest {
 protected:
  /// The contexts `one` and `twin` lead to the shared cluster, `empty` to another, and `dead` to none.
  Fleet() {
    Json config;
    const auto add = [&](const std::string& name, const ControlPlane& target, const std::string& url) {
      config["clusters"].push_back(
          {{"name", name}, {"cluster", {{"server", url}, {"certificate-authority", target.file("ca.crt")}}}});
      config["users"].push_back({{"name", name}, {"user", {{"tokenFile", target.file("token")}}}});
      config["contexts"].push_back({{"name", name}, {"context", {{"cluster", name}, {"user", name}}}});
    };
    add("one", plane, plane.url());
    add("twin", plane, plane.url());
    add("empty", other, other.url());
    add("dead", plane, "https://127.0.0.1:" + std::to_string(freePort()));
    writeFile(scratch.path() / "fleet", config.dump());
  }
  [[nodiscard]] Result on(const std::string& contexts, std::vector<std::string> arguments) const {
    arguments.insert(arguments.end(), {"--kubeconfig", scratch.path() / "fleet", "--contexts", contexts});
    return crdsync(std::move(arguments));
  }

  ControlPlane other;
};

TEST_F(Fleet, GetsOneReportThatFoldsEqualResultsAndSurvivesADeadCluster) {
  install({widgetCrd()});
  create(blue);
  setSource({widgetCrd(sizeOnly())});
  const Result all = on("empty,one,dead,twin,unknown", {"diff", "-f", source, "-o", "json"});
  EXPECT_THAT(all, exitsWith(2));
  const Json report = all.json();
  std::vector<std::string> verdicts;
  for (const Json& cluster : report["clusters"])
    verdicts.push_back(stringAt(cluster, "context") + " " + stringAt(cluster, "verdict"));
  EXPECT_THAT(verdicts,
              testing::ElementsAre("empty safe", "one held", "dead error", "twin held", "unknown error"));
  EXPECT_EQ(report["verdict"], "error");

  const Result text = on("empty,one,twin", {"diff", "-f", source});
  EXPECT_THAT(text, exitsWith(3));
  EXPECT_THAT(text.out, testing::StartsWith("held       one, twin: 1 held\nsafe       empty: 1 created\n"));
  EXPECT_THAT(on("empty,one,twin", {"diff", "-f", source, "-o", "markdown"}).out,
              HasSubstr("| ⛔ held | `one`, `twin` |"));
  EXPECT_THAT(on("one,twin", {"audit", crdName}).out,
              testing::StartsWith("unchanged  one, twin: 0 of 1 CRD"));
}

}  // namespace
}  // namespace crdsync::test
