#pragma once

#include <map>
#include <set>
#include <vector>

#include "engine/context.h"
#include "engine/work.h"
#include "plan/pruning.h"

namespace crdsync::engine {

/// What bounds a prune. `delete` has no such bound.
struct PruneBound {
  std::size_t setSize = 0;
  bool replacedWhole = false;  ///< The source is another one, and has nothing of the set.
  std::function<bool(const std::string& file)> isOutsidePath;
  const HiddenObjects& hidden;
};

/// Reads the live state of these entries of the record, and applies every guard to their deletion.
std::vector<Deletion> planRemovals(const Context& context,
                                   const std::map<ObjectId, plan::Record::Entry>& leaving,
                                   const std::optional<PruneBound>& bound);

/// The CRD's objects that are not among `doomed`. Failing to count them is part of the result.
plan::Bystanders countBystanders(const Context& context, const std::string& crdName,
                                 const std::set<ObjectId>& doomed);

std::set<ObjectId> doomedBy(const std::vector<Deletion>& deletions);

}  // namespace crdsync::engine
