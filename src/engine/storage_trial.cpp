#include "engine/storage_trial.h"

#include <fmt/format.h>

#include "core/encoding.h"
#include "core/keys.h"
#include "core/log.h"
#include "engine/foresight.h"
#include "engine/readiness.h"
#include "engine/removal_planning.h"
#include "engine/round_trip.h"
#include "engine/writer.h"
#include "plan/holds.h"
#include "plan/trial.h"

namespace crdsync::engine {
namespace {

using plan::Trial;

constexpr std::size_t kHashDigits = 16;

std::string shortHash(const Json& value) { return sha256Hex(toJsonText(value)).substr(0, kHashDigits); }

/// The first object whose loss holds the CRD, if there is one. Marks what is accepted.
std::optional<ObjectId> witnessOf(const Context& context, const plan::Step& step, Trial& trial) {
  const Manifest& manifest = *step.target.manifest;
  plan::markAccepted(trial.lost, step.id().name, context.policy.options.accept, manifest.accepted);
  const auto first = std::ranges::find_if(trial.lost, &Finding::holds);
  if (first == trial.lost.end() || !first->affected) return std::nullopt;
  const std::string& name = first->affected->objects.at(0);
  const std::size_t slash = name.find('/');
  return ObjectId{manifest.crd->group, manifest.crd->kind,
                  slash == std::string::npos ? "" : name.substr(0, slash), name.substr(slash + 1)};
}

std::string inputsOf(const Context& context, const plan::Step& step, const Plan& plan,
                     const ObjectId& witness) {
  const auto own = std::ranges::find(plan.work, witness, &Work::id);
  const bool rewritten = own != plan.work.end() && own->step.writes;
  return shortHash(
      Json::array({step.target.manifest->digest, context.policy.wiring.address, context.policy.wiring.bundle,
                   witness.qualifiedName(), rewritten ? own->step.target.manifest->digest : "",
                   doomedBy(plan.deletions).contains(witness)}));
}

/// Empty if the object can't be read in both versions.
std::string readsOf(const Context& context, const plan::Step& step, const Trial& trial,
                    const ObjectId& witness) {
  const CrdInfo& next = *step.target.manifest->crd;
  Json reads = Json::array();
  try {
    for (const std::string& version : {trial.from, next.storageVersion}) {
      if (version != trial.from && !contains(next.servedVersions, version)) continue;
      Json object = context.client.get(kube::Resource::of(next, version).path(witness), context.stop)
                        .value_or(Json::object());
      object.erase("status");
      object.erase("metadata");
      reads.push_back(std::move(object));
    }
  } catch (const RemoteError& error) {
    log::debug("{}: {}", witness.text(), error.what());
    return "";
  }
  return shortHash(reads);
}

void hold(plan::Step& step, const Trial& trial) {
  step.outcome.findings.insert(step.outcome.findings.end(), trial.lost.begin(), trial.lost.end());
  step.stopAt(plan::Outcome::held(
      fmt::format("{} stays the storage version until the conversion webhook keeps every value: {}",
                  trial.from, plan::holdMessage(trial.lost, step.id().name))));
  step.awaitsWebhook = true;
}

/// False if we may not look: the trial could show nothing then either.
bool hasObjectsToTry(const Context& context, const plan::Step& step, const Trial& trial) {
  const auto giveUp = [&](const std::string& why) {
    log::warn("{}: its conversion webhook could not be tried: {}", step.id().text(), why);
    return false;
  };
  if (!contains(step.liveCrd->servedVersions, trial.from)) return giveUp(trial.from + " is not served");
  try {
    const std::string path =
        kube::withQuery(kube::Resource::of(*step.liveCrd, trial.from).path(), {{"limit", "1"}});
    return !at(context.client.call({.path = path}, context.stop), "items").empty();
  } catch (const kube::ApiError& error) {
    if (!error.lacksPermission() && !error.conversionFailed()) throw;
    return !trial.lost.empty() || giveUp(error.what());
  }
}

/// Applies the CRD as it is during the trial, or after its failure, and waits until that is in force.
CrdInfo storeAs(const Context& context, Work& crd, const Json& original, const Trial& trial,
                const std::string& storage, const std::string& commit) {
  const Json live = readOwnCrd(context, crd);
  Json body = plan::onTrial(bodyToApply(context, crd.step, live, commit, Phase::Final), original, storage);
  body["metadata"]["annotations"].update({{keys::kDigest, plan::trialDigestOf(*crd.step.target.manifest)},
                                          {keys::kTrial, trial.text()},
                                          {keys::kState, toString(State::Pending)},
                                          {keys::kMessage, "trying its conversion webhook"}});
  applyBody(context, crd, live, body);
  CrdInfo applied = CrdInfo::of(body);
  awaitStorageSwitch(context, applied);
  return applied;
}

void runTrial(const Context& context, Work& crd, Trial trial, const Plan& plan, const PlanRequest& request,
              const std::string& commit) {
  plan::Step& step = crd.step;
  if (!hasObjectsToTry(context, step, trial)) return;
  const Json original = step.liveObject();
  trial.inputs.clear();
  const CrdInfo tried =
      storeAs(context, crd, original, trial, step.target.manifest->crd->storageVersion, commit);
  Foresight foresight(context, plan, request);
  RoundTrip result = tryRoundTrip(context, tried, trial.from, foresight.fatesUnder(original));
  // A loss that is known stands until a trial shows otherwise.
  const bool conclusive = !result.failure || !result.lost.empty();
  if (conclusive) trial.lost = std::move(result.lost);

  if (const auto witness = witnessOf(context, step, trial)) {
    const bool lostAValue = conclusive && !std::ranges::find_if(trial.lost, &Finding::holds)->path.empty();
    trial.inputs = inputsOf(context, step, plan, *witness);
    trial.reads = lostAValue ? readsOf(context, step, trial, *witness) : "";
    storeAs(context, crd, original, trial, trial.from, commit);
    hold(step, trial);
    return;
  }
  // The webhook may belong to the controller that waits for this CRD, so one that is down holds nothing.
  if (result.failure)
    log::warn("{}: its conversion webhook could not be tried: {}", step.id().text(), result.failure->what());
  step.outcome.findings.insert(step.outcome.findings.end(), trial.lost.begin(), trial.lost.end());
  step.outcome.action = Action::Configured;
  step.liveText = toJsonText(readOwnCrd(context, crd));
}

}  // namespace

void tryStorageSwitches(const Context& context, Plan& plan, const PlanRequest& request,
                        const std::string& commit) {
  for (Work& work : plan.work) {
    try {
      if (auto trial = Trial::before(work.step))
        runTrial(context, work, std::move(*trial), plan, request, commit);
    } catch (const RemoteError& error) {
      // The next pass finds the trial on the CRD, and repeats it.
      work.step.stopAt(plan::Outcome::failed(error));
    }
  }
}

void holdIfTrialWouldFail(const Context& context, Work& crd, const Plan& plan) {
  auto trial = Trial::before(crd.step);
  if (!trial) return;
  const auto witness = witnessOf(context, crd.step, *trial);
  if (!witness || trial->inputs != inputsOf(context, crd.step, plan, *witness)) return;
  const std::string reads = readsOf(context, crd.step, *trial, *witness);
  if (reads.empty() || reads == trial->reads) hold(crd.step, *trial);
}

}  // namespace crdsync::engine
