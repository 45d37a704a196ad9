#include "sync/atomicity.h"
#include "set/desired.h"

#include <fmt/format.h>

namespace crdsync::sync {

std::optional<Outcome> holdOnTheRest(const ObjectId& id, const Outcome& outcome) {
  if (outcome.state != State::Held && (outcome.state != State::Failed || !id.isCrd())) return std::nullopt;
  Outcome held = Outcome::held(
      fmt::format("not applied, since the release is applied as a whole (--atomic, or a chart), and {} {}",
                  id.text(), outcome.state == State::Held ? "is held" : "has failed"));
  if (outcome.retry == Retry::Soon) held.retry = Retry::Soon;
  if (id.isCrd()) held.heldWith = outcome.heldWith.empty() ? id.name : outcome.heldWith;
  return held;
}

void holdTogether(Plan& plan) {
  for (Step& step : plan.steps) {
    if (step.id().isCrd() && step.live && step.live->paused && !step.changedPaths.empty() &&
        step.live->digest != digestOf(*step.target.manifest, ""))
      step.outcome = Outcome::held(step.outcome.message);
  }
  std::optional<Outcome> hold;
  // A CRD comes first, since the objects of its kind are only held on its account.
  for (const bool crds : {true, false}) {
    for (const Step& step : plan.steps) {
      if (!hold && step.id().isCrd() == crds) hold = holdOnTheRest(step.id(), step.outcome);
    }
  }
  for (const prune::Removal& removal : plan.removals) {
    if (!hold) hold = holdOnTheRest(removal.id, removal.outcome);
  }
  if (!hold) return;
  for (Step& step : plan.steps) {
    if (!movesWithTheRest(step) || step.outcome.state == State::Held) continue;
    step.stopAt(*hold);
    step.annotate = Annotate::Never;
  }
}

}  // namespace crdsync::sync
