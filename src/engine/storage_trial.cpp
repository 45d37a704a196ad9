#include "engine/storage_trial.h"

#include <fmt/format.h>

#include <mutex>

#include "core/backoff.h"
#include "core/encoding.h"
#include "core/keys.h"
#include "core/log.h"
#include "core/parallel.h"
#include "core/text.h"
#include "engine/readiness.h"
#include "engine/removal_planning.h"
#include "engine/round_trip.h"
#include "engine/writer.h"
#include "plan/holds.h"

namespace crdsync::engine {
namespace {

constexpr std::size_t kHashDigits = 16;

/// What the plan means to do to the CRD's objects.
Fates plannedFates(const Plan& plan, const CrdInfo& crd) {
  std::map<ObjectId, const plan::Target*> rewrites;
  for (const Work& work : plan.work) {
    if (crd.defines(work.id()) && work.step.writes) rewrites.emplace(work.id(), &work.step.target);
  }
  return {
      .rewrite = [rewrites = std::move(rewrites)](
                     const ObjectId& id) { return rewrites.contains(id) ? rewrites.at(id) : nullptr; },
      .isPruned = [doomed = doomedBy(plan.deletions)](const ObjectId& id) { return doomed.contains(id); }};
}

std::string shortHash(const Json& value) { return sha256Hex(toJsonText(value)).substr(0, kHashDigits); }

/// The start of the digest after a failed trial. It covers our side of that trial, and the verdict.
std::string trialPrefix(const Context& context, const plan::Step& step, const std::string& message) {
  const plan::Policy& policy = context.policy;
  std::vector<std::string> accepts = policy.options.accept;
  std::erase_if(accepts, [&](const std::string& flag) { return !flag.starts_with(step.id().name + ":"); });
  return plan::lossyDigestOf(*step.target.manifest) +
         shortHash(Json::array({accepts, policy.wiring.address, policy.wiring.bundle, message})) + ":";
}

/// The rest of it: one object that lost a value, and a hash of its fate and of how it reads in both versions.
std::string witnessText(const Context& context, const Work& crd, const Fates& fates,
                        const std::string& qualifiedName) {
  const CrdInfo& next = *crd.step.target.manifest->crd;
  const std::vector<std::string> parts = split(qualifiedName, '/');
  const ObjectId id{next.group, next.kind, parts.size() > 1 ? parts.front() : "",
                    parts.empty() ? "" : parts.back()};
  const plan::Target* rewrite = fates.rewrite(id);
  Json seen = Json::array({fates.isPruned(id), rewrite == nullptr ? "" : rewrite->manifest->digest});
  for (const std::string& version : {crd.step.liveCrd->storageVersion, next.storageVersion}) {
    if (version == next.storageVersion && !contains(next.servedVersions, version)) continue;
    Json object =
        context.client.get(kube::Resource::of(next, version).path(id), context.stop).value_or(Json::object());
    object.erase("status");
    object.erase("metadata");
    seen.push_back(std::move(object));
  }
  return qualifiedName + ":" + shortHash(seen);
}

/// Gives the CRD the storage version that it had before this pass, and these annotations.
void switchBack(const Context& context, Work& crd, const Json& annotations) {
  retryTransient(context.clock, context.stop, [&] {
    const Json live = context.client.call({.path = crd.path()}, context.stop);
    Json patch = {
        {"metadata",
         {{"resourceVersion", at(live, "metadata", "resourceVersion")}, {"annotations", annotations}}}};
    patch["spec"]["versions"] = at(live, "spec", "versions");
    for (Json& version : patch["spec"]["versions"])
      version["storage"] = stringAt(version, "name") == crd.step.liveCrd->storageVersion;
    crd.step.live = plan::LiveState::of(
        at(context.client.mergePatch(crd.path(), patch, keys::kStatusManager, context.stop), "metadata"));
  });
}

struct Loss {
  std::string why;
  std::string witness;  ///< The qualified name of an object that shows it.
};

std::optional<Loss> runTrial(const Context& context, Work& crd, const Fates& fates, std::mutex& dryRuns) {
  plan::Step& step = crd.step;
  const Manifest& manifest = *step.target.manifest;
  const CrdInfo applied = CrdInfo::of(context.client.call({.path = crd.path()}, context.stop));
  awaitStorageSwitch(context, applied);
  const std::scoped_lock lock(dryRuns);
  std::vector<Finding> lost = lostInConversion(context, applied, {step.liveCrd->storageVersion}, fates);
  plan::markAccepted(lost, step.id().name, context.policy.options.accept, manifest.accepted);
  step.outcome.findings.insert(step.outcome.findings.end(), lost.begin(), lost.end());
  const auto first = std::ranges::find_if(lost, &Finding::holds);
  if (first == lost.end() || !first->affected) return std::nullopt;
  return Loss{plan::holdMessage(lost, step.id().name), first->affected->objects.at(0)};
}

void undoTrial(const Context& context, Work& crd, const Fates& fates, const Loss& loss) {
  plan::Step& step = crd.step;
  const std::string message = asStatusMessage(
      fmt::format("{} stays the storage version: {}", step.liveCrd->storageVersion, loss.why));
  std::string digest = trialPrefix(context, step, message);
  try {
    digest += witnessText(context, crd, fates, loss.witness);
  } catch (const RemoteError& error) {
    log::debug("{}: {}", step.id().text(),
               error.what());  // Without one, the next pass tries the switch again.
  }
  switchBack(context, crd,
             {{keys::kDigest, digest}, {keys::kState, toString(State::Held)}, {keys::kMessage, message}});
  crd.annotated = true;
  step.stopAt(plan::Outcome::held(message));
  awaitStorageSwitch(context, *step.liveCrd);
}

bool switchedBehindWebhook(const Work& work) {
  const auto& next = work.step.target.manifest->crd;
  return work.wrote && work.served && next && next->convertsByWebhook && work.step.liveCrd &&
         work.step.liveCrd->storageVersion != next->storageVersion;
}

void tryStorageSwitch(const Context& context, Work& crd, const Plan& plan, std::mutex& dryRuns) {
  plan::Step& step = crd.step;
  const CrdInfo& next = *step.target.manifest->crd;

  const Fates fates = plannedFates(plan, next);
  std::optional<Loss> loss;
  try {
    loss = runTrial(context, crd, fates, dryRuns);
  } catch (const RemoteError& error) {
    // The webhook may belong to the controller that waits for this CRD.
    log::warn("{}: its conversion webhook could not be tried: {}", step.id().text(), error.what());
  }
  if (!loss) return;
  crd.wrote = crd.served = false;
  step.awaitsWebhook = true;
  try {
    undoTrial(context, crd, fates, *loss);
  } catch (const RemoteError& error) {
    step.stopAt(plan::Outcome::failed(fmt::format("{} may still be the storage version ({}): {}",
                                                  next.storageVersion, error.what(), loss->why),
                                      Retry::Later));
  }
}

}  // namespace

void tryStorageSwitches(const Context& context, Plan& plan) {
  std::vector<Work*> switched;
  for (Work& work : plan.work) {
    if (switchedBehindWebhook(work)) switched.push_back(&work);
  }
  // They wait for the server together, but the dry runs of one CRD use all the requests that we allow.
  std::mutex dryRuns;
  parallelFor(switched.size(), kCrdWritesInFlight,
              [&](std::size_t index) { tryStorageSwitch(context, *switched[index], plan, dryRuns); });
}

void holdIfTrialWouldFail(const Context& context, Work& crd, const Plan& plan) {
  plan::Step& step = crd.step;
  const std::string prefix = trialPrefix(context, step, step.live->message);
  if (!step.writes || !step.live->digest.starts_with(prefix) || step.live->digest == prefix) return;
  const std::string witness = step.live->digest.substr(prefix.size());
  try {
    const Fates fates = plannedFates(plan, *step.target.manifest->crd);
    if (witnessText(context, crd, fates, witness.substr(0, witness.rfind(':'))) != witness) return;
  } catch (const RemoteError& error) {
    log::debug("{}: {}", step.id().text(), error.what());  // Nothing shows that it would pass.
  }
  step.stopAt(plan::Outcome::held(step.live->message));
  step.awaitsWebhook = true;
}

}  // namespace crdsync::engine
