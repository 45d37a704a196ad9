#pragma once

#include <set>
#include <string>

#include "kube/writer.h"
#include "safety/standing_accepts.h"
#include "set/context.h"

namespace crdsync::safety {

/// Notes on the CRD that these accepts are spent, after a change that did not itself write the CRD. They go
/// on covering `changes`. Only warns if that fails: the change is done.
void recordSpent(const Context& context, kube::Writer& writer, const std::string& crdName,
                 const StandingAccepts& accepts, const std::set<std::string>& keys,
                 const std::vector<std::string>& changes);

}  // namespace crdsync::safety
