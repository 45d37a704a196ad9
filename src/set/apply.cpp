#include "set/apply.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/keys.h"
#include "core/secrets.h"
#include "set/workarounds.h"
#include "ssa/local_merge.h"
#include "ssa/ownership.h"

namespace crdsync {
namespace {

// An apply ignores resourceVersion when it creates, and no stored object has this one.
constexpr const char* kOnlyIfAbsent = "1";

bool servesSameNames(const schema::Crd& left, const schema::Crd& right) {
  return left.kind == right.kind && left.shortNames == right.shortNames &&
         left.servedVersions() == right.servedVersions();
}

/// A CRD is Ready only once discovery serves it; but each write of one is costly, so one that discovery
/// serves already stays Ready.
State stateToApply(const Step& step) {
  const auto& crd = step.target.manifest->crd;
  if (!crd) return State::Ready;
  const bool wasReady = step.live && step.live->state == toString(State::Ready) && step.liveCrd;
  return wasReady && servesSameNames(*crd, *step.liveCrd) ? State::Ready : State::Pending;
}

/// Hands the installer's fields to us. Returns the object's resourceVersion after that.
std::optional<std::string> transferFields(const Context& context, kube::Writer& writer, const Target& target,
                                          const Json& live, const Json& body) {
  const LiveState state = LiveState::of(at(live, "metadata"));
  const auto takeover =
      ssa::takeOver(live, body, !state.appliedBy(context.policy.set), target.manifest->withNulls);
  if (!takeover) return std::nullopt;
  const Json patch = {
      {"metadata", {{"resourceVersion", state.resourceVersion}, {"managedFields", takeover->managedFields}}}};
  return stringAt(writer.mergePatch(target.path(), patch, keys::kStatusManager, context.stop), "metadata",
                  "resourceVersion");
}

Json sendApply(const Context& context, kube::Writer& writer, const Step& step, const Json& live, Json& body) {
  const Target& target = step.target;
  Json& metadata = body["metadata"];
  metadata.erase("resourceVersion");
  if (live.is_null()) {
    metadata["resourceVersion"] = kOnlyIfAbsent;
  } else if (const auto transferred = transferFields(context, writer, target, live, body)) {
    metadata["resourceVersion"] = *transferred;
  } else if (target.id.isCrd() || step.onlyAsRead) {
    // The change was judged against exactly this object.
    metadata["resourceVersion"] = at(live, "metadata", "resourceVersion");
  } else {
    metadata["uid"] = at(live, "metadata", "uid");
  }
  const bool needsContent = !live.is_null() && !target.id.isCrd();
  Json reply =
      writer.apply(target.path(), body, needsContent ? kube::View::Full : kube::View::Metadata, context.stop);
  // If the object had no managedFields, its fields got an owner to take them from only with this apply.
  if (!live.is_null() && at(live, "metadata", "managedFields").empty())
    transferFields(context, writer, target, reply, body);
  return reply;
}

Json applyOrPatchAround(const Context& context, kube::Writer& writer, const Step& step, const Json& live,
                        Json body) {
  constexpr int kMostPatches = 4;
  const Target& target = step.target;
  Json patched;
  for (int patches = 0;; ++patches) {
    const Json& current = patches == 0 ? live : patched;
    try {
      return sendApply(context, writer, step, current, body);
    } catch (const kube::ApiError& error) {
      // The attempt may have taken over fields, which is a write.
      const bool mayHaveMoved =
          !current.is_null() && isBuiltInObject(target) && (error.listDoesNotMerge() || error.code() == 422);
      const Json latest = mayHaveMoved ? context.reader.fetch(target.path(), context.stop) : Json();
      if (mayHaveMoved && at(latest, "metadata", "uid") != at(current, "metadata", "uid")) throw;
      const Json& base = mayHaveMoved ? latest : current;
      if (needsPlainWrite(error, target)) return writePlainly(context, writer, target, base, body);
      const Json patch = patchAround(error, context.policy, target, base, body);
      if (patch.is_null() || patches == kMostPatches) throw;
      if (target.resource.custom && error.storedObjectMisfits()) {
        // This patch may repeat the list items of others, with their nulls.
        Json whole = context.reader.fetch(target.path(), context.stop);
        whole.merge_patch(patch);
        patched = writer.overwrite(target.path(), std::move(whole), keys::kFieldManager, context.stop);
      } else {
        patched =
            writer.mergePatch(target.path(), patch, keys::kFieldManager, context.stop, kube::View::Full);
      }
    }
  }
}

}  // namespace

Json bodyToApply(const Policy& policy, const Step& step, const Json& live, const std::string& commit) {
  const Manifest& manifest = *step.target.manifest;
  Json body = desiredOver(live, manifest.body(), step.id(), policy.wiring).object;
  const bool keepsRevision = step.outcome.action == Action::Unchanged && step.live->appliedBy(policy.set) &&
                             !commit.empty() && !step.live->revision.empty();
  stamp(body, step.target, policy.set, digestOf(manifest, step.live ? step.live->digest : ""),
        keepsRevision ? step.live->revision : commit, stateToApply(step));
  if (step.id().isCrd() && !live.is_null())
    body["metadata"]["annotations"][keys::kJudged] = at(live, "metadata", "generation").dump();
  return body;
}

void applyOver(const Context& context, kube::Writer& writer, const Step& step, const Json& live, Json body,
               StepResult& result) {
  try {
    Json reply = applyOrPatchAround(context, writer, step, live, std::move(body));
    // Against the reply, since a new object can get such a key from admission.
    const Json removals = desiredOver(reply, step.target.manifest->outline(), step.id(), {}).removals;
    if (!removals.is_null()) {
      reply = writer.mergePatch(step.target.path(), removals, keys::kStatusManager, context.stop,
                                step.id().isCrd() ? kube::View::Metadata : kube::View::Full);
    }
    result.live = LiveState::of(at(reply, "metadata"));
    result.write = StepResult::Write::Apply;
    if (!live.is_null() && !step.id().isCrd()) {
      result.changedPaths = ssa::changedPaths(contentOf(live, step.id()), contentOf(reply, step.id()));
      result.outcome.action = result.changedPaths.empty() ? Action::Unchanged : Action::Configured;
      if (result.changedPaths.empty() && !step.changedPaths.empty())
        result.outcome.replaceWith(outcomeWithoutEffect(step.target, reply, context.policy));
    }
  } catch (const RemoteError& error) {
    if (std::string_view(masked(error, step).what()) == error.what()) throw;
    throw masked(error, step);
  }
}

void writeState(const Context& context, kube::Writer& writer, const Step& step, State state,
                const std::string& message, StepResult& result) {
  const Json annotations = {{keys::kState, toString(state)},
                            {keys::kMessage, message.empty() ? Json() : Json(message)}};
  const Json patch = {{"metadata", {{"uid", result.live->uid}, {"annotations", annotations}}}};
  try {
    result.live = LiveState::of(
        at(writer.mergePatch(step.target.path(), patch, keys::kStatusManager, context.stop), "metadata"));
  } catch (const RemoteError& error) {
    throw masked(error, step);
  }
  result.write = std::max(result.write, StepResult::Write::Annotation);
}

RemoteError masked(const RemoteError& error, const Step& step) {
  if (std::string_view(error.what()).find("sops") != std::string_view::npos &&
      at(step.target.manifest->body(), "sops").contains("mac"))
    return {kEncrypted, Retry::Never};
  // A rule on a whole object or list may quote a value that only the live object has.
  const auto* refusal = dynamic_cast<const kube::ApiError*>(&error);
  if (refusal != nullptr && step.live && step.target.resource.custom &&
      (refusal->mentions("Invalid value: \"object\"") || refusal->mentions("Invalid value: \"array\"")))
    return refusal->withoutValues();
  if (!step.id().isCore("Secret")) return error;
  // Both at once: masking one could split a value of the other.
  const Json values = {{"data", {at(step.target.manifest->body(), "data"), at(step.liveObject(), "data")}}};
  return {withoutSecretValues(error.what(), values), error.retry(), error.retryAfter()};
}

}  // namespace crdsync
