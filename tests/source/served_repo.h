#pragma once

#include <algorithm>

#include "snapshots.h"
#include "support/git_server.h"

namespace crdsync::source {

using Fault = test::GitHttpServer::Fault;

/// A repository with one commit, behind HTTPS, and no proxy.
class ServedRepo : public testing::Test {
 protected:
  [[nodiscard]] std::ptrdiff_t fetches() const {
    return std::ranges::count_if(server.requests(),
                                 [](const std::string& line) { return line.starts_with("POST"); });
  }

  [[nodiscard]] std::vector<std::filesystem::path> cachedFiles(const std::string& suffix) const {
    std::vector<std::filesystem::path> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(cache.path())) {
      if (entry.path().string().ends_with(suffix)) files.push_back(entry.path());
    }
    return files;
  }

  ScopedVariable httpProxy{"http_proxy", std::nullopt}, upperHttpProxy{"HTTP_PROXY", std::nullopt};
  ScopedVariable httpsProxy{"https_proxy", std::nullopt}, upperHttpsProxy{"HTTPS_PROXY", std::nullopt};
  ScopedVariable noProxy{"no_proxy", std::nullopt}, upperNoProxy{"NO_PROXY", std::nullopt};
  test::GitRepo repo;
  std::string first = repo.commit({{"a.yaml", "1"}});
  Files firstFiles = {{"a.yaml", "1"}};
  test::GitHttpServer server{repo.path()};
  TemporaryFolder cache;
  GitSource source{.url = server.url(), .credentials = {.caFile = server.caFile()}, .cacheDir = cache.path()};
};

}  // namespace crdsync::source
