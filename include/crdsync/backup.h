#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "crdsync/report.h"

namespace crdsync {

/// A complete backup. It never holds a saved value.
struct BackupInfo {
  std::string name;
  std::string crd;
  std::string created;  ///< RFC 3339, in UTC.
  std::string reason;
  std::size_t objects = 0;
};

struct BackupList {
  std::vector<BackupInfo> backups;    ///< Newest first.
  std::vector<std::string> warnings;  ///< One for each backup that is incomplete or damaged.
};

/// As the program prints it. There is no Markdown form: that gives text.
CRDSYNC_API std::string formatBackups(const BackupList& list, Format format);

}  // namespace crdsync
