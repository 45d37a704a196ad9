#pragma once

#include <chrono>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "core/clock.h"
#include "crdsync/options.h"
#include "schema/server_version.h"

namespace crdsync::source {

/// What a chart is rendered with, besides its own files.
struct Rendering {
  std::vector<std::string> valuesFiles;
  std::vector<std::string> set;
  std::string release;
  std::string ns = "default";
  /// Asked only if there is a chart. Throws RemoteError.
  std::function<schema::ServerVersion(const std::stop_token&)> serverVersion = [](const std::stop_token&) {
    return schema::ServerVersion();
  };
  Duration timeout = std::chrono::minutes(2);  ///< Of one run of Helm.

  static Rendering from(const Options& options) { return {options.values, options.set, options.release}; }
};

}  // namespace crdsync::source
