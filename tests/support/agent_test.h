#pragma once

#include "support/cluster_test.h"
#include "support/git_repo.h"

namespace crdsync::test {

/// A cluster test with a git repository for agents to follow.
class AgentTest : public ClusterTest {
 protected:
  /// Makes these objects the whole repository, and returns the commit.
  std::string commit(const std::vector<Json>& objects) {
    std::map<std::string, std::optional<std::string>> files;
    for (const auto& entry : std::filesystem::directory_iterator(repo.path())) {
      if (entry.path().extension() == ".json") files[entry.path().filename()] = std::nullopt;
    }
    for (const Json& object : objects) files[stringAt(object, "metadata", "name") + ".json"] = object.dump();
    committed_ = objects;
    return repo.commit(files);
  }

  /// Follows the repository by its path, unless the flags say otherwise.
  [[nodiscard]] Command following(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"run", "--repo", repo.path(), "--interval", "100ms", "--cache-dir",
                                 scratch.path() / "cache"});
    return program(std::move(flags));
  }

  [[nodiscard]] bool arrives(const Json& manifest, const std::string& revision) {
    return eventually([&] {
      const Json annotations = at(live(manifest), "metadata", "annotations");
      return stringAt(annotations, "crdsync.io/revision") == revision &&
             stringAt(annotations, "crdsync.io/state") == "Ready";
    });
  }

  /// Waits until the agent has finished a pass with everything Ready, and each committed kind is watched.
  void settle(const Agent& agent) const {
    ASSERT_TRUE(eventually([&] { return agent.metric(R"(crdsync_passes_total{result="success"})") >= 1; }));
    for (const Json& object : committed_) {
      const std::filesystem::path collection = std::filesystem::path(pathOf(object)).parent_path();
      ASSERT_TRUE(eventually([&] {
        return std::ranges::any_of(allRequests(), [&](const Audited& request) {
          return request.verb == "watch" &&
                 request.uri.find("/" + collection.filename().string() + "?") != std::string::npos;
        });
      })) << collection;
    }
  }

  /// Waits until the agent has finished this many more passes.
  static void awaitPasses(const Agent& agent, int count) {
    const auto passes = [&] { return agent.metric("crdsync_pass_duration_seconds_count"); };
    const double wanted = passes() + count;
    ASSERT_TRUE(eventually([&] { return passes() >= wanted; }));
  }

  [[nodiscard]] Json withoutColor() const { return widgetCrd({{"size", {{"type", "integer"}}}}); }

  static constexpr std::chrono::seconds kRepairTime{kSanitized ? 15 : 3};
  GitRepo repo;

 private:
  std::vector<Json> committed_;
};

}  // namespace crdsync::test
