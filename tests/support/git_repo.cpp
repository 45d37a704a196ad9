#include "support/git_repo.h"

#include "core/text.h"
#include "support/environment.h"

namespace crdsync::test {

GitRepo::GitRepo() { git({"init", "--quiet", "--initial-branch=main"}); }

std::string GitRepo::commit(const std::map<std::string, std::optional<std::string>>& files) {
  for (const auto& [name, content] : files) {
    if (content) {
      writeFile(path() / name, *content);
    } else {
      std::filesystem::remove_all(path() / name);
    }
  }
  git({"add", "--all"});
  git({"commit", "--quiet", "--allow-empty", "--message=Change manifests"});
  return git({"rev-parse", "HEAD"});
}

std::string GitRepo::git(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"git", "-c", "user.name=test", "-c", "user.email=test@example.com"});
  return trim(mustRun({.arguments = std::move(arguments),
                       .environment = {{"GIT_CONFIG_GLOBAL", "/dev/null"}, {"GIT_CONFIG_NOSYSTEM", "1"}},
                       .folder = path()}));
}

}  // namespace crdsync::test
