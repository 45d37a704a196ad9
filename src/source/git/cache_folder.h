#pragma once

#include <filesystem>
#include <optional>

#include "core/files.h"

namespace crdsync::source {

/// A temporary folder that is locked while in use, so that a later process can tell if it was left behind.
class CacheFolder {
 public:
  /// First removes what killed processes left in `parent`. Throws RemoteError.
  explicit CacheFolder(const std::filesystem::path& parent);

  [[nodiscard]] const std::filesystem::path& path() const { return folder_->path(); }

 private:
  FileDescriptor lock_;  // Declared first, so that it is held until the folder is gone.
  std::optional<TemporaryFolder> folder_;
};

}  // namespace crdsync::source
