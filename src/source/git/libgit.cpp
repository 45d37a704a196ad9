#include "source/git/libgit.h"

#include <mutex>

#include "core/input_limits.h"
#include "core/text.h"

namespace crdsync::source {
namespace {

// Before 1.8, libgit2 gives null when it has no message.
git_error lastGitError() {
  const git_error* error = git_error_last();
  return error == nullptr ? git_error{} : *error;
}

}  // namespace

GitFailure::GitFailure(int code)
    : std::runtime_error(lastGitError().message == nullptr ? "unknown error" : trim(lastGitError().message)),
      code_(code),
      category_(lastGitError().klass) {}

void startLibgit() {
  static std::once_flag once;
  std::call_once(once, [] {
    checkGit(git_libgit2_init());
    // The flags alone decide how a source is read, and an unreadable HOME would fail every call.
    for (const int level : {GIT_CONFIG_LEVEL_SYSTEM, GIT_CONFIG_LEVEL_XDG, GIT_CONFIG_LEVEL_GLOBAL}) {
      checkGit(git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, level, ""));
    }
    // Readers give up sooner. This ends the threads that they leave behind.
    constexpr int kSocketMilliseconds = 60'000;
    checkGit(git_libgit2_opts(GIT_OPT_SET_SERVER_CONNECT_TIMEOUT, kSocketMilliseconds));
    checkGit(git_libgit2_opts(GIT_OPT_SET_SERVER_TIMEOUT, kSocketMilliseconds));
    // By default, gigabytes of packs stay mapped, and count as our memory.
    checkGit(git_libgit2_opts(GIT_OPT_SET_MWINDOW_SIZE, 2 * limits::kMiB));
    checkGit(git_libgit2_opts(GIT_OPT_SET_MWINDOW_MAPPED_LIMIT, 8 * limits::kMiB));
    checkGit(git_libgit2_opts(GIT_OPT_SET_MWINDOW_FILE_LIMIT, std::size_t{64}));
  });
}

std::string toHex(const git_oid& id) { return git_oid_tostr_s(&id); }

git_oid toObjectId(const std::string& hex) {
  git_oid id{};
  checkGit(git_oid_fromstr(&id, hex.c_str()));
  return id;
}

std::string resolveCommit(git_repository* repository, const std::string& revision) {
  const auto named = acquire<ObjectHandle>(git_revparse_single, repository, revision.c_str());
  return toHex(*git_object_id(acquire<ObjectHandle>(git_object_peel, named.get(), GIT_OBJECT_COMMIT).get()));
}

}  // namespace crdsync::source
