#include "source/git/cache_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "core/errors.h"

namespace crdsync::source {
namespace {

constexpr const char* kLockName = "git-cache.lock";

bool isLeftBehind(const std::filesystem::path& folder) {
  struct stat status{};
  if (!folder.filename().string().starts_with("crdsync-") || lstat(folder.c_str(), &status) != 0 ||
      !S_ISDIR(status.st_mode) || status.st_uid != geteuid()) {
    return false;
  }
  const FileDescriptor lock(open((folder / kLockName).c_str(), O_RDWR | O_CLOEXEC));
  return lock.get() >= 0 && flock(lock.get(), LOCK_EX | LOCK_NB) == 0;
}

// Best effort: whatever stays is tried again with the next folder.
void removeLeftovers(const std::filesystem::path& parent) {
  std::error_code unlisted;
  for (std::filesystem::directory_iterator entry(parent, unlisted), end; entry != end;
       entry.increment(unlisted)) {
    std::error_code ignored;
    if (isLeftBehind(entry->path())) std::filesystem::remove_all(entry->path(), ignored);
  }
}

}  // namespace

CacheFolder::CacheFolder(const std::filesystem::path& parent) {
  // Leftovers go first, since they may be what fills the disk.
  std::error_code reportedBelow;
  removeLeftovers(parent.empty() ? std::filesystem::temp_directory_path(reportedBelow) : parent);
  try {
    folder_.emplace(parent);
    // The lock gets its name only once it is held, or another process could take the folder for a leftover.
    const std::filesystem::path unnamed = path() / "lock";
    lock_ = FileDescriptor(open(unnamed.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (lock_.get() < 0 || flock(lock_.get(), LOCK_EX) != 0 ||
        std::rename(unnamed.c_str(), (path() / kLockName).c_str()) != 0) {
      throwSystemError(unnamed);
    }
  } catch (const Error& error) {
    throw RemoteError(fmt::format("the git cache needs a writable folder: {}", error.what()), Retry::Later);
  }
}

}  // namespace crdsync::source
