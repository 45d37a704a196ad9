#pragma once

#include <cstddef>
#include <filesystem>

#include "source/git/cache_folder.h"
#include "source/git/libgit.h"

namespace crdsync::source {

/// A bare repository for fetched objects. It can be thrown away at any time.
class FetchCache {
 public:
  explicit FetchCache(const std::filesystem::path& parent);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path(); }
  [[nodiscard]] RepositoryHandle open() const;
  /// Whether it is damaged, or has grown enough that starting anew is better.
  [[nodiscard]] bool isSpent() const;
  /// Frees the disk now, although a snapshot or an abandoned fetch may still hold this object.
  void erase() const;

  /// A download that never ends leaves the cache spent.
  void beginDownload() { downloading_ = true; }
  void endDownload();

 private:
  [[nodiscard]] std::filesystem::path gitFolder() const { return folder() / "git"; }

  CacheFolder folder_;
  bool downloading_ = false;
  std::size_t downloads_ = 0;
  std::size_t firstBytes_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace crdsync::source
