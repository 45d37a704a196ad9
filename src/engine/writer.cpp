#include "engine/writer.h"

#include "core/keys.h"
#include "core/log.h"
#include "core/secrets.h"
#include "core/text.h"
#include "plan/holds.h"
#include "plan/ownership.h"
#include "plan/planner.h"
#include "plan/prediction.h"

namespace crdsync::engine {
namespace {

constexpr std::size_t kMessageBytes = 4000;
// An apply ignores resourceVersion when it creates, and no stored object has this one.
constexpr const char* kOnlyIfAbsent = "1";

bool servesSameNames(const CrdInfo& left, const CrdInfo& right) {
  return left.kind == right.kind && left.shortNames == right.shortNames &&
         left.servedVersions == right.servedVersions;
}

/// A CRD is Ready only once discovery serves it; but each write of one is costly, so one that discovery
/// serves already stays Ready.
State stateToApply(const plan::Step& step, Phase phase) {
  const auto& crd = step.target.manifest->crd;
  if (!crd) return State::Ready;
  const bool wasReady = step.live && step.live->state == toString(State::Ready) && step.liveCrd;
  return phase == Phase::Final && wasReady && servesSameNames(*crd, *step.liveCrd) ? State::Ready
                                                                                   : State::Pending;
}

/// Hands the installer's fields to us. Returns the object's resourceVersion after that.
std::optional<std::string> transferFields(const Context& context, const Work& work, const Json& live,
                                          const Json& body) {
  const plan::LiveState state = plan::LiveState::of(at(live, "metadata"));
  const auto takeover = plan::takeOver(live, body, !state.appliedBy(context.policy.set));
  if (!takeover) return std::nullopt;
  const Json patch = {
      {"metadata", {{"resourceVersion", state.resourceVersion}, {"managedFields", takeover->managedFields}}}};
  return stringAt(context.client.mergePatch(work.path(), patch, keys::kStatusManager, context.stop),
                  "metadata", "resourceVersion");
}

Json sendApply(const Context& context, const Work& work, const Json& live, Json& body) {
  Json& metadata = body["metadata"];
  metadata.erase("resourceVersion");
  if (live.is_null()) {
    metadata["resourceVersion"] = kOnlyIfAbsent;
  } else if (const auto transferred = transferFields(context, work, live, body)) {
    metadata["resourceVersion"] = *transferred;
  } else if (work.id().isCrd()) {
    // The objects were judged against exactly this CRD.
    metadata["resourceVersion"] = at(live, "metadata", "resourceVersion");
  } else {
    metadata["uid"] = at(live, "metadata", "uid");
  }
  const bool needsContent = !live.is_null() && !work.id().isCrd();
  Json reply = context.client.apply(
      work.path(), body, {.view = needsContent ? kube::View::Full : kube::View::Metadata}, context.stop);
  // If the object had no managedFields, its fields got an owner to take them from only with this apply.
  if (!live.is_null() && at(live, "metadata", "managedFields").empty())
    transferFields(context, work, reply, body);
  return reply;
}

/// Replaces the spec together with the webhook fields of others, such as an injected bundle, that contradict
/// it.
Json conversionPatch(const Json& live, const Json& desired) {
  const Json& before = at(live, "spec", "conversion", "webhook", "clientConfig");
  const Json& after = at(desired, "spec", "conversion", "webhook", "clientConfig");
  Json patch = {{"spec", at(desired, "spec")}};
  if (!before.is_null() && stringAt(desired, "spec", "conversion", "strategy") != "Webhook") {
    patch["spec"]["conversion"] = {{"strategy", "None"}, {"webhook", nullptr}};
    return patch;
  }
  for (const auto& [theirs, ours] : {std::pair("service", "url"), std::pair("url", "service")}) {
    if (!before.contains(theirs) || after.contains(theirs) || !after.contains(ours)) continue;
    patch["spec"]["conversion"]["webhook"]["clientConfig"][theirs] = nullptr;
    return patch;
  }
  return nullptr;
}

Json applyOrPatchAround(const Context& context, const Work& work, const Json& live, Json body) {
  try {
    return sendApply(context, work, live, body);
  } catch (const kube::ApiError& error) {
    const Json patch = patchAround(error, context, work, live, body);
    if (patch.is_null()) throw;
    const Json patched =
        context.client.mergePatch(work.path(), patch, keys::kFieldManager, context.stop, kube::View::Full);
    return sendApply(context, work, patched, body);
  }
}

void writeState(const Context& context, Work& work, State state, const std::string& message) {
  const Json annotations = {{keys::kState, toString(state)},
                            {keys::kMessage, message.empty() ? Json() : Json(message)}};
  const Json patch = {{"metadata", {{"uid", work.step.live->uid}, {"annotations", annotations}}}};
  work.step.live = plan::LiveState::of(
      at(context.client.mergePatch(work.path(), patch, keys::kStatusManager, context.stop), "metadata"));
  work.annotated = true;
}

}  // namespace

Phase firstPhase(const plan::Step& step, const Json& live) {
  if (step.retiredVersions.empty()) return Phase::Final;
  const std::vector<std::string> stored = stringsOf(at(live, "status", "storedVersions"));
  const bool holdsObjects = std::ranges::any_of(
      step.retiredVersions, [&](const auto& version) { return contains(stored, version); });
  return holdsObjects ? Phase::OldVersionsServed : Phase::OldVersionsHidden;
}

bool isRetiringAlready(const Context& context, const plan::Step& step, const Json& live) {
  if (step.retiredVersions.empty() || !step.live->appliedBy(context.policy.set) ||
      step.live->digest != plan::retiringDigestOf(*step.target.manifest))
    return false;
  const Json body = bodyToApply(context, step, live, "", firstPhase(step, live));
  return plan::holdsAll(at(plan::contentOf(live, step.id()), "spec"),
                        at(plan::contentOf(body, step.id()), "spec"));
}

Json bodyToApply(const Context& context, const plan::Step& step, const Json& live, const std::string& commit,
                 Phase phase) {
  const Manifest& manifest = *step.target.manifest;
  Json body = plan::desiredOver(live, manifest.body(), step.id(), context.policy.wiring).object;
  std::string digest = plan::digestOf(manifest, step.live ? step.live->digest : "");
  if (phase != Phase::Final) {
    body = plan::withRetiredVersions(std::move(body), live, phase == Phase::OldVersionsServed);
    digest = plan::retiringDigestOf(manifest);
  }
  const bool keepsRevision = step.outcome.action == Action::Unchanged &&
                             step.live->appliedBy(context.policy.set) && !commit.empty() &&
                             !step.live->revision.empty();
  plan::stamp(body, step.target, context.policy.set, digest, keepsRevision ? step.live->revision : commit,
              stateToApply(step, phase));
  if (phase != Phase::Final) {
    body["metadata"]["annotations"][keys::kMessage] =
        "migrating its objects away from " + join(step.retiredVersions, ", ");
  }
  return body;
}

Json patchAround(const kube::ApiError& error, const Context& context, const Work& work, const Json& live,
                 const Json& body) {
  Json patch;
  if (live.is_null()) return patch;
  if (error.storedObjectMisfits()) {
    // A field's type changed, and the stored object holds the old one.
    patch = plan::mergePatchBetween(plan::contentOf(live, work.id()),
                                    plan::contentAfterApply(work.step.target, live, context.policy));
  } else if (work.id().isCrd() && error.code() == 422 && error.mentions("spec.conversion.")) {
    patch = conversionPatch(live, body);
  }
  if (patch.empty()) return nullptr;
  patch["metadata"]["resourceVersion"] = at(live, "metadata", "resourceVersion");
  return patch;
}

void applyOver(const Context& context, Work& work, const Json& live, const std::string& commit, Phase phase) {
  plan::Step& step = work.step;
  try {
    Json reply = applyOrPatchAround(context, work, live, bodyToApply(context, step, live, commit, phase));
    // Against the reply, since a new object can get such a key from admission.
    const Json removals = plan::desiredOver(reply, step.target.manifest->outline(), step.id(), {}).removals;
    if (!removals.is_null()) {
      reply = context.client.mergePatch(work.path(), removals, keys::kStatusManager, context.stop,
                                        step.id().isCrd() ? kube::View::Metadata : kube::View::Full);
    }
    step.live = plan::LiveState::of(at(reply, "metadata"));
    work.wrote = true;
    if (!live.is_null() && !step.id().isCrd()) {
      step.changedPaths =
          plan::changedPaths(plan::contentOf(live, step.id()), plan::contentOf(std::move(reply), step.id()));
      step.outcome.action = step.changedPaths.empty() ? Action::Unchanged : Action::Configured;
    }
  } catch (const RemoteError& error) {
    if (!step.id().isCore("Secret")) throw;
    throw masked(error, step);
  }
}

void applyBody(const Context& context, Work& work, const Json& live, const Json& body) {
  work.step.live = plan::LiveState::of(at(applyOrPatchAround(context, work, live, body), "metadata"));
}

Json readOwnCrd(const Context& context, const Work& work) {
  auto live = context.client.get(work.path(), context.stop);
  if (!live || plan::LiveState::of(at(*live, "metadata")).fingerprint != work.step.live->fingerprint)
    throw RemoteError("someone else changed the CRD meanwhile", Retry::Soon);
  return std::move(*live);
}

void annotate(const Context& context, Work& work) {
  plan::Step& step = work.step;
  const plan::Outcome& outcome = step.outcome;
  // A passing fault says nothing about the object, and would likely hit this write too.
  if (!step.mayAnnotate || !step.live || outcome.retry == Retry::Soon) return;
  // The record has its state. The values come back if the CRD is reverted, unless something writes to it.
  if (step.hidesValues && !work.wrote) return;
  const std::string message = outcome.state == State::Ready ? "" : abbreviate(outcome.message, kMessageBytes);
  if (step.live->state == toString(outcome.state) && step.live->message == message) return;
  try {
    writeState(context, work, outcome.state, message);
  } catch (const RemoteError& unmasked) {
    const RemoteError error = masked(unmasked, step);
    const std::string why = std::string("its state could not be written: ") + error.what();
    if (outcome.state != State::Ready) {
      log::debug("{}: {}", step.id().text(), why);
    } else {
      step.stopAt(error.retry() == Retry::Soon ? plan::Outcome::pending(outcome.action, why)
                                               : plan::Outcome::failed(why, error.retry()));
    }
  }
}

void nudge(const Context& context, Work& work) {
  constexpr const char* kNudged = "waiting for the API server to establish it";
  if (!work.step.mayAnnotate || !work.step.live || work.step.live->message == kNudged) return;
  try {
    writeState(context, work, State::Pending, kNudged);
  } catch (const RemoteError& error) {
    log::debug("{}: {}", work.id().text(), error.what());  // It is Pending, so the next pass tries again.
  }
}

RemoteError masked(const RemoteError& error, const plan::Step& step) {
  if (!step.id().isCore("Secret")) return error;
  // Both at once: masking one could split a value of the other.
  const Json values = {{"data", {at(step.target.manifest->body(), "data"), at(step.liveObject(), "data")}}};
  return {withoutSecretValues(error.what(), values), error.retry(), error.retryAfter()};
}

}  // namespace crdsync::engine
