#pragma once

#include <functional>

#include "engine/context.h"
#include "engine/work.h"

namespace crdsync::engine {

/// What else the same revision does to a CRD's objects. It counts only if it will really happen.
struct Fates {
  /// The target that will be applied over the object, or null.
  std::function<const plan::Target*(const ObjectId&)> rewrite = [](const ObjectId&) { return nullptr; };
  std::function<bool(const ObjectId&)> isPruned = [](const ObjectId&) { return false; };
};

struct Judgement {
  std::vector<Finding> findings;
  std::optional<kube::ApiError> refusal;  ///< Why a list failed.
};

/// Compares two revisions of a CRD and, if the change is risky, judges its live objects.
/// Throws RemoteError if the server can't be reached.
Judgement judgeChange(const Context& context, const Json& live, const Json& proposed, const Fates& fates);

/// Gives a CRD's step its findings, and holds it if they are harmful.
void holdIfHarmful(const Context& context, plan::Step& step, const Json& live, const Fates& fates);

}  // namespace crdsync::engine
