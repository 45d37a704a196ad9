#include "sync/unedited_drift.h"

#include "core/log.h"
#include "core/parallel.h"
#include "set/apply.h"

namespace crdsync::sync {
namespace {

bool applyChangesNothing(const Context& context, const Step& step, const Json& live) {
  try {
    const Json body = bodyToApply(context.policy, step, live, step.live->revision);
    return contentOf(context.reader.dryApply(step.target.path(), body, kube::View::Full, context.stop),
                     step.id()) == contentOf(live, step.id());
  } catch (const RemoteError& error) {
    log::debug("{}: no dry run: {}", step.id().text(), masked(error, step).what());
    return false;
  }
}

void examine(const Context& context, Step& step) {
  const Json live = step.liveObject();
  if (!applyChangesNothing(context, step, live)) return;
  step.stopAt(outcomeWithoutEffect(step.target, live, context.policy));
  step.changedPaths.clear();
  step.drifted = false;
}

}  // namespace

void examineUneditedDrift(const Context& context, std::vector<Step>& steps) {
  std::vector<Step*> doubtful;
  for (Step& step : steps) {
    if (step.writes && step.differsUnedited && step.live->appliedBy(context.policy.set))
      doubtful.push_back(&step);
  }
  parallelFor(doubtful.size(), kCrdWritesInFlight,
              [&](std::size_t index) { examine(context, *doubtful[index]); });
}

}  // namespace crdsync::sync
