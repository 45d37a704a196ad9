#include <fmt/format.h>

#include "support/agent_test.h"
#include "support/git_server.h"

namespace crdsync::test {
namespace {

/// The highest figures over a stretch of commits.
struct Usage {
  long residentKib = 0;
  long openFiles = 0;
  long cacheKib = 0;

  void sample(const Agent& agent, const std::filesystem::path& cache) {
    const auto files =
        std::distance(std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", agent.id())), {});
    residentKib = std::max(residentKib, agent.memory("VmRSS"));
    openFiles = std::max(openFiles, files);
    cacheKib = std::max(cacheKib, std::stol(run({.arguments = {"du", "-sk", cache}}).out));
  }
};

using Soak = AgentTest;

TEST_F(Soak, LeavesMemoryOpenFilesAndTheCacheFlat) {
  const std::uint32_t commits = setting("CRDSYNC_SOAK_COMMITS", 160);
  commit({widgetCrd(), configMap("a")});
  GitHttpServer server(repo.path());
  const Agent agent(following({"--repo", server.url(), "--git-ca-file", server.caFile(), "--interval", "20ms",
                               "--name", "shop", "--prune"}));
  settle(agent);

  std::array<Usage, 4> quarters;
  for (std::uint32_t index = 0; index < commits; ++index) {
    // Each commit changes one object, creates one and prunes one.
    const std::string text = std::to_string(index);
    const std::string revision =
        commit({widgetCrd(), configMap("a", {{"key", text}}), configMap("passing-" + text)});
    ASSERT_TRUE(arrives(configMap("a"), revision));
    quarters.at(index * quarters.size() / commits).sample(agent, scratch.path() / "cache");
  }
  EXPECT_TRUE(eventually([&] {
    return at(admin.call({.path = kube::Resource::core("configmaps").path(ns)}, {}), "items").size() == 3;
  }));
  for (const Usage& usage : quarters) {
    std::cout << fmt::format("{} commits: {} KiB resident, {} open files, {} KiB of cache\n", commits / 4,
                             usage.residentKib, usage.openFiles, usage.cacheKib);
  }
  if (!kSanitized) {
    EXPECT_LE(quarters[3].residentKib, quarters[1].residentKib + 1536);
  }
  EXPECT_LE(quarters[3].openFiles, quarters[1].openFiles + 6);
  EXPECT_LE(quarters[3].cacheKib, quarters[1].cacheKib * 5 / 4);
}

}  // namespace
}  // namespace crdsync::test
