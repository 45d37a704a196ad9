#include <fmt/format.h>

#include "source/git/origin.h"

namespace crdsync::source {
namespace {

class LocalOrigin : public GitOrigin {
 public:
  LocalOrigin(std::string folder, std::string ref)
      : folder_(std::move(folder)), ref_(ref.empty() ? "HEAD" : std::move(ref)) {}

  std::optional<OpenCommit> latest(const std::string& known, const std::stop_token& /*stop*/) override {
    OpenCommit commit{.repository = openRepository()};
    try {
      commit.id = resolveCommit(commit.repository.get(), ref_);
    } catch (const GitFailure& failure) {
      throw RemoteError(
          fmt::format("{}: can't find the branch, tag or commit {}: {}", folder_, ref_, failure.what()),
          Retry::Later);
    }
    if (commit.id == known) return std::nullopt;
    return commit;
  }

  bool discardCache() override { return false; }

 private:
  [[nodiscard]] RepositoryHandle openRepository() const {
    std::error_code unreachable;
    const std::filesystem::path folder = std::filesystem::canonical(folder_, unreachable);
    if (unreachable) throw RemoteError(fmt::format("{}: {}", folder_, unreachable.message()), Retry::Later);
    try {
      git_buf gitFolder{};
      const Owned<git_buf, git_buf_dispose> freeBuffer(&gitFolder);
      // Without the ceiling, a plain folder would stand for the whole repository around it.
      checkGit(git_repository_discover(&gitFolder, folder.c_str(), 0, folder.parent_path().c_str()));
      // A bare repository may belong to another user. We run nothing that its configuration names.
      return acquire<RepositoryHandle>(git_repository_open_bare, gitFolder.ptr);
    } catch (const GitFailure& failure) {
      throw RemoteError(
          fmt::format("{}: can't be read as the top of a git repository: {}", folder_, failure.what()),
          Retry::Later);
    }
  }

  std::string folder_;
  std::string ref_;
};

}  // namespace

std::unique_ptr<GitOrigin> openLocalOrigin(std::string folder, std::string ref) {
  return std::make_unique<LocalOrigin>(std::move(folder), std::move(ref));
}

}  // namespace crdsync::source
