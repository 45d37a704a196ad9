#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "prune/removal.h"

namespace crdsync::prune {

// What the garbage collector would take along with a deletion. Nothing here does I/O.

/// Whether data goes with an object of this kind: a claim, a volume, a Namespace or a CRD.
bool holdsData(const ObjectId& id);

/// The objects that hold data and have owners, and all of their owners in turn, by UID.
struct OwnerGraph {
  struct Node {
    ObjectId id;
    std::string crd;  ///< The name that its kind's CRD has, if there is one.
    std::vector<std::string> owners;
    bool gone = false;   ///< Or being deleted.
    std::string unread;  ///< Why its owners are unknown, if they are.
  };

  std::map<std::string, Node> nodes;
};

/// Sets `takesAlong` on each deletion that would make the collector take data, or of which that can't be
/// told.
void traceOwners(Removals& removals, const OwnerGraph& graph);

}  // namespace crdsync::prune
