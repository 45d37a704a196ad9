#pragma once

#include <set>

#include "engine/context.h"
#include "engine/work.h"

namespace crdsync::engine {

/// What else the same revision does to a CRD's objects.
struct Fates {
  const Locations& source;
  const std::set<ObjectId>& pruned;
};

struct Judgement {
  std::vector<Finding> findings;
  std::optional<kube::ApiError> refusal;  ///< Why a list failed.
};

/// Compares two revisions of a CRD and, if the change is risky, judges its live objects.
/// Throws RemoteError if the server can't be reached.
Judgement judgeChange(const Context& context, const Json& live, const Json& proposed, const Fates& fates);

/// Gives a CRD's step its findings, and holds it if they are harmful.
void holdIfHarmful(const Context& context, plan::Step& step, const Fates& fates);

}  // namespace crdsync::engine
