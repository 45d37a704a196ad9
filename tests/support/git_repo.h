#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/files.h"

namespace crdsync::test {

/// A real repository on the branch "main", driven by the git program.
class GitRepo {
 public:
  GitRepo();

  [[nodiscard]] const std::filesystem::path& path() const { return folder_.path(); }

  /// Writes the files, removes those with no content, commits everything, and returns the commit id.
  std::string commit(const std::map<std::string, std::optional<std::string>>& files = {});
  /// Runs git in the repository, and returns its trimmed output.
  std::string git(std::vector<std::string> arguments);

 private:
  TemporaryFolder folder_;
};

}  // namespace crdsync::test
