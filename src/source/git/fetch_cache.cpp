#include "source/git/fetch_cache.h"

#include "core/input_limits.h"

namespace crdsync::source {

FetchCache::FetchCache(const std::filesystem::path& parent) : folder_(parent) {
  acquire<RepositoryHandle>(git_repository_init, gitFolder().c_str(), /*is_bare=*/1U);
}

RepositoryHandle FetchCache::open() const {
  return acquire<RepositoryHandle>(git_repository_open_bare, gitFolder().c_str());
}

bool FetchCache::isSpent() const {
  // Each download adds a pack, and libgit2 can't merge them.
  constexpr std::size_t kDownloads = 32;
  if (downloading_ || downloads_ >= kDownloads || bytes_ > 2 * firstBytes_ + 16 * limits::kMiB) return true;
  try {
    return !open();
  } catch (const GitFailure&) {
    return true;
  }
}

void FetchCache::erase() const {
  std::error_code ignored;
  std::filesystem::remove_all(folder(), ignored);
}

void FetchCache::endDownload() {
  bytes_ = 0;
  for (const auto& pack : std::filesystem::directory_iterator(gitFolder() / "objects/pack"))
    bytes_ += pack.file_size();
  if (downloads_++ == 0) firstBytes_ = bytes_;
  downloading_ = false;
}

}  // namespace crdsync::source
