#include "sync/dependencies.h"

#include <string>

namespace crdsync::sync {
namespace {

Outcome waitingFor(const ObjectId& prerequisite, const Outcome& its) {
  const std::string subject =
      prerequisite.isCrd() ? "its CRD " + prerequisite.name : "its " + prerequisite.text();
  if (its.state == State::Held) {
    Outcome held = Outcome::held(subject + " is held");
    held.retry = its.retry;
    if (prerequisite.isCrd()) held.heldWith = its.heldWith.empty() ? prerequisite.name : its.heldWith;
    return held;
  }
  if (its.blockedByWebhook)
    return Outcome::awaitingWebhook(Action::Skipped, "waiting for the conversion webhook of " + subject);
  if (its.retry == Retry::Soon) return Outcome::pending(Action::Failed, "waiting for " + subject);
  return Outcome::failed(subject + " failed", Retry::Later);
}

}  // namespace

std::optional<Outcome> obstacleTo(const Step& step, const StandingOf& standingOf) {
  for (const ObjectId& prerequisite : step.dependsOn) {
    const auto [its, served] = standingOf(prerequisite);
    if (its == nullptr || its->state == State::Ready ||
        (served && contains(*served, step.target.resource.api.version)))
      continue;
    // A Namespace that is held exists; and if one was refused for good, it may exist all the same.
    if (!prerequisite.isCrd() && its->retry != Retry::Soon) continue;
    return waitingFor(prerequisite, *its);
  }
  return std::nullopt;
}

prune::CommitFacts commitFacts(const Targets& source, const StandingOf& standingOf) {
  prune::CommitFacts facts;
  for (const auto& [id, target] : source.objects) {
    const Outcome* outcome = standingOf(id).outcome;
    if (outcome == nullptr || outcome->state == State::Ready) continue;
    facts.unapplied = id;
    break;
  }
  facts.heldWithItsCrd = [&](const ObjectId& id) -> std::optional<Outcome> {
    const Target* crd = source.crdOf(id);
    const Outcome* its = crd == nullptr ? nullptr : standingOf(crd->id).outcome;
    if (its == nullptr || its->state != State::Held) return std::nullopt;
    return waitingFor(crd->id, *its);
  };
  return facts;
}

}  // namespace crdsync::sync
