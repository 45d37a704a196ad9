#include "ship/installed.h"

#include "core/files.h"
#include "support/environment.h"

namespace crdsync::test {

const std::filesystem::path& installedPrefix() {
  static const TemporaryFolder folder;
  static const std::filesystem::path prefix = [] {
    mustRun({.arguments = {CRDSYNC_CMAKE, "--install", binaryDir(), "--prefix", folder.path() / "first"}});
    rename(folder.path() / "first", folder.path() / "moved");
    return folder.path() / "moved";
  }();
  return prefix;
}

}  // namespace crdsync::test
