#pragma once

#include <set>
#include <string>

#include "source/tree.h"

namespace crdsync::source {

/// What a kustomization takes in, through all its bases.
struct KustomizationReads {
  std::set<std::string> locations;  ///< Files and folders.
  bool isComponent = false;         ///< It is only ever part of another.
  /// It lists a file outside its own folder, as Flux allows, and everything that it could read is known to
  /// lie within the boundary.
  bool mayReadOutsideFolders = false;
};

/// A file that can't be parsed counts as listing nothing, and is left for kustomize to refuse.
KustomizationReads readsOf(Tree& tree, const Node& folder, const std::string& boundary);

}  // namespace crdsync::source
