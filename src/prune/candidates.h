#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "prune/guards.h"

namespace crdsync::prune {

/// Reads the live state of these entries of the record, and passes them through the guards.
Removals planRemovals(const Context& context, const std::map<ObjectId, Record::Entry>& leaving,
                      const std::optional<Bound>& bound);

/// Answers the guards' questions from the cluster.
ClusterFacts clusterFacts(const Context& context);

/// The CRD's objects that are not among `doomed`. Failing to count them is part of the result.
Bystanders countBystanders(const Context& context, const std::string& crdName,
                           const std::set<ObjectId>& doomed);

}  // namespace crdsync::prune
