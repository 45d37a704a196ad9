#include "upgrade/storage_trial.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "core/encoding.h"
#include "core/keys.h"
#include "core/log.h"
#include "safety/accepts.h"
#include "set/apply.h"
#include "set/serving.h"
#include "upgrade/migration.h"
#include "upgrade/round_trip.h"
#include "upgrade/trial.h"

namespace crdsync::upgrade {
namespace {

constexpr std::size_t kHashDigits = 16;

std::string shortHash(const Json& value) { return sha256Hex(toJsonText(value)).substr(0, kHashDigits); }

/// The first object whose loss holds the CRD, if there is one. Marks what is accepted.
std::optional<ObjectId> witnessOf(const Context& context, const Step& step, Trial& trial) {
  const Manifest& manifest = *step.target.manifest;
  safety::markAccepted(trial.lost, step.id().name, context.policy.options.accept, manifest.accepted);
  const auto first = std::ranges::find_if(trial.lost, &Finding::holds);
  if (first == trial.lost.end() || !first->affected) return std::nullopt;
  const std::string& name = first->affected->objects.at(0);
  const std::size_t slash = name.find('/');
  return ObjectId{manifest.crd->group, manifest.crd->kind,
                  slash == std::string::npos ? "" : name.substr(0, slash), name.substr(slash + 1)};
}

std::string inputsOf(const Context& context, const Step& step, const safety::Excuses& excuses,
                     const ObjectId& witness) {
  const auto [rewrite, pruned] = excuses.intentFor(witness);
  return shortHash(Json::array({step.target.manifest->digest, context.policy.wiring.address,
                                context.policy.wiring.bundle, witness.qualifiedName(), rewrite, pruned}));
}

/// Empty if the object can't be read in both versions.
std::string readsOf(const Context& context, const Step& step, const Trial& trial, const ObjectId& witness) {
  const schema::Crd& next = *step.target.manifest->crd;
  Json reads = Json::array();
  try {
    for (const std::string& version : {trial.from, next.storageVersion()}) {
      if (version != trial.from && !next.serves(version)) continue;
      Json object = context.reader.get(kube::Resource::of(next, version).path(witness), context.stop)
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

void hold(Outcome& outcome, const Step& step, const Trial& trial) {
  outcome.findings.insert(outcome.findings.end(), trial.lost.begin(), trial.lost.end());
  outcome.replaceWith(Outcome::held(
      fmt::format("{} stays the storage version until the conversion webhook keeps every value: {}",
                  trial.from, safety::holdMessage(trial.lost, step.id().name))));
  outcome.blockedByWebhook = true;
}

/// False if we may not look: the trial could show nothing then either.
bool hasObjectsToTry(const Context& context, const Step& step, const Trial& trial) {
  const auto giveUp = [&](const std::string& why) {
    log::warn("{}: its conversion webhook could not be tried: {}", step.id().text(), why);
    return false;
  };
  if (!step.liveCrd->serves(trial.from)) return giveUp(trial.from + " is not served");
  try {
    const std::string path =
        kube::withQuery(kube::Resource::of(*step.liveCrd, trial.from).path(), {{"limit", "1"}});
    return !at(context.reader.fetch(path, context.stop), "items").empty();
  } catch (const kube::ApiError& error) {
    if (!error.lacksPermission() && !error.conversionFailed()) throw;
    return !trial.lost.empty() || giveUp(error.what());
  }
}

/// Applies the CRD as it is during the trial, or after its failure, and waits until that is in force.
schema::Crd storeAs(const Context& context, kube::Writer& writer, const Step& step, StepResult& result,
                    const Json& original, const Trial& trial, const std::string& storage,
                    const std::string& commit) {
  const Json live = readUnchangedCrd(context, step.target, *result.live);
  Json body = onTrial(bodyToApply(context.policy, step, live, commit), original, storage);
  body["metadata"]["annotations"].update({{keys::kDigest, trialDigestOf(*step.target.manifest)},
                                          {keys::kTrial, trial.text()},
                                          {keys::kState, toString(State::Pending)},
                                          {keys::kMessage, "trying its conversion webhook"}});
  applyOver(context, writer, step, live, body, result);
  schema::Crd applied = schema::Crd::outline(body);
  awaitStorageSwitch(context, applied);
  return applied;
}

}  // namespace

void runTrial(const Context& context, kube::Writer& writer, const Step& step, const std::string& commit,
              safety::Excuses& excuses, StepResult& result) {
  Trial trial = *Trial::before(step);
  if (!hasObjectsToTry(context, step, trial)) return;
  const Json original = step.liveObject();
  trial.inputs.clear();
  const schema::Crd tried = storeAs(context, writer, step, result, original, trial,
                                    step.target.manifest->crd->storageVersion(), commit);

  RoundTrip trip = tryRoundTrip(context, tried, trial.from, schema::Crd::parse(original), excuses);
  // A loss that is known stands until a trial shows otherwise.
  const bool conclusive = !trip.failure || !trip.lost.empty();
  if (conclusive) trial.lost = std::move(trip.lost);

  if (const auto witness = witnessOf(context, step, trial)) {
    const bool lostAValue = conclusive && !std::ranges::find_if(trial.lost, &Finding::holds)->path.empty();
    trial.inputs = inputsOf(context, step, excuses, *witness);
    trial.reads = lostAValue ? readsOf(context, step, trial, *witness) : "";
    storeAs(context, writer, step, result, original, trial, trial.from, commit);
    hold(result.outcome, step, trial);
    return;
  }
  // The webhook may belong to the controller that waits for this CRD, so one that is down holds nothing.
  if (trip.failure)
    log::warn("{}: its conversion webhook could not be tried: {}", step.id().text(), trip.failure->what());
  result.outcome.findings.insert(result.outcome.findings.end(), trial.lost.begin(), trial.lost.end());
  result.outcome.action = Action::Configured;
}

void holdIfTrialWouldFail(const Context& context, Step& step, const safety::Excuses& excuses) {
  auto trial = Trial::before(step);
  if (!trial) return;
  const auto witness = witnessOf(context, step, *trial);
  if (!witness || trial->inputs != inputsOf(context, step, excuses, *witness)) return;
  const std::string reads = readsOf(context, step, *trial, *witness);
  if (!reads.empty() && reads != trial->reads) return;
  hold(step.outcome, step, *trial);
  step.writes = false;
}

}  // namespace crdsync::upgrade
