#pragma once

#include <optional>
#include <vector>

#include "safety/excuses.h"

namespace crdsync::safety {

struct Judgement {
  std::vector<Finding> findings;
  std::optional<kube::ApiError> refusal;  ///< Why a list failed.
};

/// Compares two revisions of a CRD and, if the change is risky, judges its live objects.
/// Throws RemoteError if the server can't be reached.
Judgement judgeChange(const Context& context, const Json& live, const Json& proposed, Excuses& excuses);

/// The outcome of a step that changes a CRD: as planned but with its findings, or held, or failed.
Outcome judgeStep(const Context& context, const Step& step, Excuses& excuses);

/// The same without I/O, once the objects are judged.
Outcome decideHold(const Step& step, Judgement judgement, const Options& options);

}  // namespace crdsync::safety
