#pragma once

#include <string>

#include "core/json.h"

// The tools that objects are taken from.
namespace crdsync::ssa {

/// Whether this is a field manager of Flux or Argo CD.
bool isGitOpsManager(const std::string& manager);
bool isArgoCdManager(const std::string& manager);

/// Adds to `object` each mark against deletion that `live` has, unless `object` says otherwise itself. A tool
/// that still has the object in its own inventory deletes it as soon as the mark is gone.
void keepDeletionMarks(Json& object, const Json& live);

/// Adds to `object` the mark against deletion of each tool that has installed `live`.
void addDeletionMarks(Json& object, const Json& live);

}  // namespace crdsync::ssa
