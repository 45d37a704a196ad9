#include "engine/deleter.h"

#include <map>

#include "core/backoff.h"
#include "core/keys.h"
#include "core/log.h"
#include "core/parallel.h"
#include "engine/removal_planning.h"

namespace crdsync::engine {
namespace {

using plan::Outcome;
using Way = plan::Removal::Way;

constexpr std::chrono::seconds kFinalizerPatience(1);

// Custom objects go while the controller that must finalize them still runs.
enum class DeletionWave { Interceptors, CustomObjects, Ordinary, Prerequisites, Crds, Namespaces };

DeletionWave waveOf(const ObjectId& id) {
  switch (plan::stageOf(id)) {
    case plan::Stage::Interceptors:
      return DeletionWave::Interceptors;
    case plan::Stage::Ordinary:
      return plan::isBuiltInGroup(id.group) ? DeletionWave::Ordinary : DeletionWave::CustomObjects;
    case plan::Stage::Prerequisites:
      return DeletionWave::Prerequisites;
    case plan::Stage::Definitions:
      break;
  }
  return id.isCrd() ? DeletionWave::Crds : DeletionWave::Namespaces;
}

void patchMetadata(const Context& context, const Deletion& deletion, Json metadata) {
  metadata["uid"] = deletion.removal.live->uid;
  context.client.mergePatch(deletion.path(), {{"metadata", std::move(metadata)}}, keys::kStatusManager,
                            context.stop);
}

void release(const Context& context, Deletion& deletion) {
  Json metadata;
  for (const char* key : keys::kOwnLabels) metadata["labels"][key] = nullptr;
  for (const char* key : keys::kOwnAnnotations) metadata["annotations"][key] = nullptr;
  patchMetadata(context, deletion, std::move(metadata));
  deletion.removal.way = Way::Forget;
}

void startDeleting(const Context& context, Deletion& deletion) {
  plan::Removal& removal = deletion.removal;
  if (removal.live->terminating) return;
  if (removal.id.isCrd() && !removal.confirmed) {
    // An object may have been created since the plan was made. The set's own are gone by now.
    plan::requireConfirmation(removal, countBystanders(context, removal.id.name, {}));
    if (removal.way != Way::Delete) return;
  }
  if (removal.id.isCrd() && removal.live->gardenerProtected) {
    patchMetadata(context, deletion, {{"annotations", {{keys::kGardenerConfirmation, "true"}}}});
  }
  if (context.client.remove(deletion.path(), {{"uid", removal.live->uid}}, context.stop))
    removal.way = Way::Forget;
}

void checkGone(const Context& context, Deletion& deletion) {
  const auto live = context.client.get(deletion.path(), context.stop, kube::View::Metadata);
  if (!live || stringAt(*live, "metadata", "uid") != deletion.removal.live->uid)
    deletion.removal.way = Way::Forget;
}

/// Runs `operation` on each deletion whose way is `way`. False if there is none.
bool forEachWithWay(const std::vector<Deletion*>& deletions, Way way,
                    const std::function<void(Deletion&)>& operation) {
  std::vector<Deletion*> chosen;
  std::ranges::copy_if(deletions, std::back_inserter(chosen),
                       [&](const Deletion* one) { return one->removal.way == way; });
  parallelFor(chosen.size(), kRequestsInFlight, [&](std::size_t index) {
    try {
      operation(*chosen[index]);
    } catch (const RemoteError& error) {
      plan::keep(chosen[index]->removal, Outcome::failed(error));
    }
  });
  return !chosen.empty();
}

void deleteWave(const Context& context, const std::vector<Deletion*>& wave) {
  log::Progress progress("deleting", wave.size());
  forEachWithWay(wave, Way::Delete, [&](Deletion& deletion) {
    startDeleting(context, deletion);
    progress.advance();
  });
  const TimePoint giveUp = context.clock.now() + kFinalizerPatience;
  Backoff polling = Backoff::forPolling();
  while (forEachWithWay(wave, Way::Delete, [&](Deletion& deletion) { checkGone(context, deletion); }) &&
         context.clock.now() < giveUp) {
    context.clock.sleepFor(polling.next(), context.stop);
  }
  for (Deletion* deletion : wave) {
    if (deletion->removal.way != Way::Delete) continue;
    plan::keep(deletion->removal,
               Outcome::pending(Action::Deleted, "deleted, but its finalizers still keep it"));
  }
}

}  // namespace

void carryOutRemovals(const Context& context, std::vector<Deletion>& deletions) {
  std::vector<Deletion*> releases;
  std::map<DeletionWave, std::vector<Deletion*>> waves;
  for (Deletion& deletion : deletions) {
    if (deletion.removal.way == Way::Release) releases.push_back(&deletion);
    if (deletion.removal.way == Way::Delete) waves[waveOf(deletion.removal.id)].push_back(&deletion);
  }
  forEachWithWay(releases, Way::Release, [&](Deletion& deletion) { release(context, deletion); });

  const plan::Removal* obstacle = nullptr;
  for (const auto& [order, wave] : waves) {
    if (obstacle != nullptr) {
      const std::string why = "not deleted until " + obstacle->id.text() + " is gone";
      const bool soon = obstacle->outcome.retry == Retry::Soon;
      for (Deletion* deletion : wave)
        plan::keep(deletion->removal, soon ? Outcome::pending(Action::Skipped, why) : Outcome::skipped(why));
      continue;
    }
    deleteWave(context, wave);
    const auto left = std::ranges::find_if(
        wave, [](const Deletion* deletion) { return deletion->removal.way != Way::Forget; });
    if (left != wave.end()) obstacle = &(*left)->removal;
  }
}

}  // namespace crdsync::engine
