#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "core/snapshot.h"
#include "manifest/manifest.h"

namespace crdsync::manifest {

/// Finds the objects in the files that --exclude hides, parsing only those that differ from last time.
class HiddenObjectFinder {
 public:
  /// Passes over what is no manifest, since that may be why it is hidden.
  HiddenObjects find(const std::vector<SourceFile>& files, const std::stop_token& stop);

 private:
  std::map<std::string, std::vector<ObjectId>> byFingerprint_;
};

}  // namespace crdsync::manifest
