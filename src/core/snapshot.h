#pragma once

#include <functional>
#include <string>
#include <vector>

namespace crdsync {

struct SourceFile {
  std::string path;  ///< Relative to the repository or the -f folder: the crdsync.io/source annotation.
  std::string displayPath;  ///< As the user would open it, for error messages.
  std::string fingerprint;  ///< Changes with the content, so that an unchanged file is not read again.
  /// Throws Error. Calls must not overlap, and are valid until the source is polled again or destroyed.
  std::function<std::string()> read;
  bool isChart = false;  ///< It holds the CRDs of a rendered chart.
};

/// The manifest files of a source at one moment.
struct Snapshot {
  std::string revision;  ///< The full commit id, or a packaged chart's version. Otherwise empty.
  std::vector<SourceFile> files;
  /// Lists the files that --exclude hides, which only pruning needs. Valid as long as SourceFile::read is.
  std::function<std::vector<SourceFile>()> hiddenFiles = [] { return std::vector<SourceFile>(); };
};

}  // namespace crdsync
