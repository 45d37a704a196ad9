#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "core/clock.h"
#include "core/errors.h"
#include "core/process.h"
#include "source/git/cache_folder.h"

namespace crdsync::source {

/// Runs the real Helm with no shell, no plugins and no cluster, in a private folder. One thread uses it at a
/// time.
class Helm {
 public:
  Helm(std::string cacheDir, Duration timeout) : cacheDir_(std::move(cacheDir)), timeout_(timeout) {}

  /// Its working folder, which is made on first use. Throws RemoteError.
  const std::filesystem::path& folder();
  /// The only chart repositories that it knows.
  std::filesystem::path repositoriesFile() { return folder() / "repositories.yaml"; }

  /// Returns whatever its exit code. Throws RemoteError if it can't run, or does not finish.
  ProcessResult run(std::vector<std::string> arguments, const std::stop_token& stop);

 private:
  std::string cacheDir_;
  Duration timeout_;
  std::optional<CacheFolder> folder_;
};

/// What a failed run said, on one line, without the `secrets` or a URL's login.
std::string complaintOf(const ProcessResult& result, const std::vector<std::string>& secrets);

}  // namespace crdsync::source
