#include "sync/state_annotations.h"

#include <optional>
#include <string>

#include "core/log.h"
#include "core/parallel.h"
#include "core/text.h"
#include "set/apply.h"

namespace crdsync::sync {

StateAnnotations::StateAnnotations(const Context& context, kube::Writer& writer, const Plan& plan,
                                   Results& results)
    : context_(context), writer_(writer), plan_(plan), results_(results), when_(plan.steps.size()) {
  std::ranges::transform(plan.steps, when_.begin(), &Step::annotate);
}

void StateAnnotations::writeAll(bool crds) {
  std::vector<std::size_t> chosen;
  for (std::size_t index = 0; index < plan_.steps.size(); ++index) {
    const StepResult& result = results_.steps[index];
    if (plan_.steps[index].id().isCrd() == crds && result.live &&
        (result.outcome.state != State::Ready || result.live->state != toString(State::Ready) ||
         !result.live->message.empty()))
      chosen.push_back(index);
  }
  log::Progress progress("writing status", chosen.size());
  parallelFor(chosen.size(), crds ? kCrdWritesInFlight : kRequestsInFlight, [&](std::size_t position) {
    write(chosen[position]);
    progress.advance();
  });
}

void StateAnnotations::write(std::size_t index) {
  StepResult& result = results_.steps[index];
  Outcome& outcome = result.outcome;
  const bool allowed =
      when_[index] == Annotate::Always || (when_[index] == Annotate::OnceRewritten && result.applied());
  // A passing fault says nothing about the object, and would likely hit this write too.
  if (!allowed || !result.live || outcome.retry == Retry::Soon) return;
  const std::string message = outcome.state == State::Ready ? "" : abridge(outcome.message, kMessageBytes);
  if (result.live->state == toString(outcome.state) && result.live->message == message) return;
  try {
    writeState(context_, writer_, plan_.steps[index], outcome.state, message, result);
  } catch (const RemoteError& error) {
    const std::string why = std::string("its state could not be written to its annotations: ") + error.what();
    if (outcome.state != State::Ready) {
      log::debug("{}: {}", plan_.steps[index].id().text(), why);
    } else {
      outcome.replaceWith(error.retry() == Retry::Soon ? Outcome::pending(outcome.action, why)
                                                       : Outcome::failed(why, error.retry()));
    }
  }
}

// If the server restarts between accepting a CRD's names and establishing it, it does the latter only at the
// CRD's next update, or after five minutes.
void StateAnnotations::nudge(std::size_t index) {
  constexpr const char* kNudged = "waiting for the API server to establish it";
  StepResult& result = results_.steps[index];
  if (when_[index] == Annotate::Never || !result.live || result.live->message == kNudged) return;
  try {
    writeState(context_, writer_, plan_.steps[index], State::Pending, kNudged, result);
  } catch (const RemoteError& error) {
    // It is Pending, so the next pass tries again.
    log::debug("{}: {}", plan_.steps[index].id().text(), error.what());
  }
}

}  // namespace crdsync::sync
