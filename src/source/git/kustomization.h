#pragma once

#include <stop_token>

#include "core/clock.h"
#include "core/snapshot.h"
#include "source/git/git_tree.h"
#include "source/manifest_walk.h"

namespace crdsync::source {

/// Writes what the kustomization needs to a folder in `cacheDir`, and renders it there.
/// Throws Error for the content, and RemoteError if another try may work.
SourceFile renderFromGit(GitTree& tree, const Kustomization& kustomization, const std::string& cacheDir,
                         Duration timeout, const std::stop_token& stop);

}  // namespace crdsync::source
