#include "prune/deleter.h"

#include <map>

#include "core/backoff.h"
#include "core/keys.h"
#include "core/log.h"
#include "core/parallel.h"
#include "prune/candidates.h"

namespace crdsync::prune {
namespace {

using Way = Removal::Way;

constexpr std::chrono::seconds kFinalizerPatience(1);

// Custom objects go while the controller that must finalize them still runs.
enum class DeletionWave { Interceptors, CustomObjects, Ordinary, Prerequisites, Crds, Namespaces };

DeletionWave waveOf(const Removal& removal) {
  const ObjectId& id = removal.id;
  switch (stageOf(id)) {
    case Stage::Interceptors:
      return DeletionWave::Interceptors;
    case Stage::Ordinary:
      return removal.resource.custom ? DeletionWave::CustomObjects : DeletionWave::Ordinary;
    case Stage::Prerequisites:
      return DeletionWave::Prerequisites;
    case Stage::Definitions:
      break;
  }
  return id.isCrd() ? DeletionWave::Crds : DeletionWave::Namespaces;
}

/// Returns the new resourceVersion.
Json patchMetadata(const Context& context, kube::Writer& writer, const Removal& removal, Json metadata) {
  metadata["uid"] = removal.live->uid;
  return at(writer.mergePatch(removal.path(), {{"metadata", std::move(metadata)}}, keys::kStatusManager,
                              context.stop),
            "metadata", "resourceVersion");
}

/// A write through any other version erases the values that this version lacks. False if it is not served.
bool useStorageVersion(const Context& context, Removal& removal) {
  const GroupVersion api = removal.resource.api;
  const auto isStoredElsewhere = [&](const kube::ServedKind& served) {
    return served.kind == removal.id.kind && !served.storageVersionHash.empty() &&
           served.storageVersionHash != kube::storageVersionHash(api, served.kind);
  };
  if (!removal.resource.custom ||
      std::ranges::none_of(context.discovery.load(api, context.stop), isStoredElsewhere))
    return true;
  const std::optional<Json> definition = context.reader.get(
      kube::Resource::crds().path("", removal.resource.plural + "." + api.group), context.stop);
  if (!definition) return true;
  const schema::Crd crd = schema::Crd::outline(*definition);
  if (!crd.serves(crd.storageVersion())) return false;
  removal.resource.api.version = crd.storageVersion();
  return true;
}

void release(const Context& context, kube::Writer& writer, Removal& removal) {
  if (!useStorageVersion(context, removal)) {
    removal.keep(Outcome::skipped(
        "left in place, and keeps its labels, because its CRD does not serve the storage version"));
    return;
  }
  Json metadata;
  for (const char* key : keys::kOwnLabels) metadata["labels"][key] = nullptr;
  for (const char* key : keys::kOwnAnnotations) metadata["annotations"][key] = nullptr;
  patchMetadata(context, writer, removal, std::move(metadata));
  removal.way = Way::Forget;
}

void sendDeletion(const Context& context, kube::Writer& writer, Removal& removal) {
  if (removal.id.isCrd() && removal.live->gardenerProtected) {
    patchMetadata(context, writer, removal, {{"annotations", {{keys::kGardenerConfirmation, "true"}}}});
  }
  Json preconditions = {{"uid", removal.live->uid}};
  try {
    if (writer.remove(removal.path(), preconditions, context.stop)) removal.way = Way::Forget;
  } catch (const kube::ApiError& error) {
    if (!removal.id.isCrd() || !removal.confirmed || !error.deniedByGuard()) throw;
    // The guard takes this mark only from a request that names the revision which has it.
    preconditions["resourceVersion"] =
        patchMetadata(context, writer, removal, {{"annotations", {{keys::kJudged, keys::kJudgedDeletion}}}});
    if (writer.remove(removal.path(), preconditions, context.stop)) removal.way = Way::Forget;
  }
}

void startDeleting(const Context& context, kube::Writer& writer, Removal& removal, const BackUpCrd& backUp) {
  if (removal.live->terminating) return;
  if (removal.id.isCrd() && removal.confirmed)
    return backUp(removal, [&] { sendDeletion(context, writer, removal); });
  // An object may have been created since the plan was made. The set's own are gone by now.
  if (removal.id.isCrd()) requireConfirmation(removal, countBystanders(context, removal.id.name, {}));
  if (removal.way == Way::Delete) sendDeletion(context, writer, removal);
}

void checkGone(const Context& context, Removal& removal) {
  const auto live = context.reader.get(removal.path(), context.stop, kube::View::Metadata);
  if (!live || stringAt(*live, "metadata", "uid") != removal.live->uid) removal.way = Way::Forget;
}

/// Runs `operation` on each deletion whose way is `way`. False if there is none.
bool forEachWithWay(const std::vector<Removal*>& removals, Way way,
                    const std::function<void(Removal&)>& operation) {
  std::vector<Removal*> chosen;
  std::ranges::copy_if(removals, std::back_inserter(chosen),
                       [&](const Removal* one) { return one->way == way; });
  parallelFor(chosen.size(), kRequestsInFlight, [&](std::size_t index) {
    try {
      operation(*chosen[index]);
    } catch (const RemoteError& error) {
      chosen[index]->keep(Outcome::failed(error));
    }
  });
  return !chosen.empty();
}

void deleteWave(const Context& context, kube::Writer& writer, const std::vector<Removal*>& wave,
                const BackUpCrd& backUp) {
  log::Progress progress("deleting", wave.size());
  forEachWithWay(wave, Way::Delete, [&](Removal& removal) {
    startDeleting(context, writer, removal, backUp);
    progress.advance();
  });
  const TimePoint giveUp = context.clock.now() + kFinalizerPatience;
  Backoff polling = Backoff::forPolling();
  while (forEachWithWay(wave, Way::Delete, [&](Removal& removal) { checkGone(context, removal); }) &&
         context.clock.now() < giveUp) {
    context.clock.sleepFor(polling.next(), context.stop);
  }
  for (Removal* removal : wave) {
    if (removal->way != Way::Delete) continue;
    removal->keep(
        Outcome::pending(Action::Deleted, "its deletion has started, and waits for its finalizers"));
  }
}

}  // namespace

void carryOutRemovals(const Context& context, kube::Writer& writer, Removals& removals,
                      const BackUpCrd& backUp) {
  // The plan may be minutes old, and what this pass applied may have made claims since.
  recheckOwners(removals, clusterFacts(context), context.policy);
  std::vector<Removal*> releases;
  std::map<DeletionWave, std::vector<Removal*>> waves;
  for (Removal& removal : removals) {
    if (removal.way == Way::Release) releases.push_back(&removal);
    if (removal.way == Way::Delete) waves[waveOf(removal)].push_back(&removal);
  }
  forEachWithWay(releases, Way::Release, [&](Removal& removal) { release(context, writer, removal); });

  const Removal* obstacle = nullptr;
  for (const auto& [order, wave] : waves) {
    if (obstacle != nullptr) {
      const std::string why = "not deleted until " + obstacle->id.text() + " is gone";
      const bool soon = obstacle->outcome.retry == Retry::Soon;
      for (Removal* removal : wave)
        removal->keep(soon ? Outcome::pending(Action::Skipped, why) : Outcome::skipped(why));
      continue;
    }
    deleteWave(context, writer, wave, backUp);
    const auto left =
        std::ranges::find_if(wave, [](const Removal* removal) { return removal->way != Way::Forget; });
    if (left != wave.end()) obstacle = *left;
  }
}

}  // namespace crdsync::prune
