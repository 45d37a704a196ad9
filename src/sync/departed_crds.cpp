#include "sync/departed_crds.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "set/live_reader.h"
#include "upgrade/winding_up.h"

namespace crdsync::sync {

std::map<ObjectId, Record::Entry> departedCrds(const std::map<ObjectId, Record::Entry>& recorded,
                                               const Targets& source) {
  std::map<ObjectId, Record::Entry> departed;
  for (const auto& [id, entry] : recorded) {
    if (id.isCrd() && !source.objects.contains(id)) departed.emplace_hint(departed.end(), id, entry);
  }
  return departed;
}

void planWindingUp(const Context& context, const PlanRequest& request, prune::Removals& removals) {
  prune::Removals departed;
  std::vector<Lookup> lookups;
  for (const auto& [id, entry] : request.departedCrds) {
    departed.push_back(
        {.id = id, .version = entry.version, .file = entry.file, .resource = kube::Resource::crds()});
    lookups.push_back({id, kube::Resource::crds().api});
  }
  const auto failed = [&](std::size_t index, const RemoteError& error) {
    const std::string why =
        std::string("it left the source, and crdsync can't tell whether a change of it is unfinished: ") +
        error.what();
    // A role that names the source's CRDs loses a name together with the source.
    const auto* refusal = dynamic_cast<const kube::ApiError*>(&error);
    departed[index].windsUp = refusal == nullptr || !refusal->lacksPermission();
    departed[index].outcome =
        departed[index].windsUp ? Outcome::failed(why, error.retry()) : Outcome::skipped(why);
  };
  const auto found = [&](std::size_t index, const kube::Resource& /*resource*/, const Json& crd,
                         kube::View /*view*/) {
    try {
      departed[index].windsUp = upgrade::needsWindingUp(crd, context.policy.set);
      if (departed[index].windsUp) departed[index].live = LiveState::of(at(crd, "metadata"));
    } catch (const RemoteError& error) {
      failed(index, error);
    }
    return true;
  };
  readLive(context, lookups, kube::View::Metadata, lookups.size() + request.source.crdOfKind.size(),
           {found, failed});
  for (prune::Removal& crd : departed) {
    if (!crd.windsUp && crd.outcome.message.empty()) continue;
    if (const auto pruned = std::ranges::find(removals, crd.id, &prune::Removal::id);
        pruned != removals.end()) {
      pruned->windsUp = crd.windsUp;
    } else {
      removals.push_back(std::move(crd));
    }
  }
}

void windUpDeparted(const Context& context, kube::Writer& writer, const Targets& source,
                    prune::Removal& removal) {
  if (removal.way == prune::Removal::Way::Forget || !removal.live)
    return;  // It is gone, or could not be read.
  Outcome other;
  try {
    other = upgrade::windUp(context, writer, removal.id.name, source);
  } catch (const RemoteError& error) {
    other = Outcome::failed(error);
    other.message =
        "it left the source in the middle of a change, which could not be wound up: " + other.message;
  }
  if (other.message.empty()) return;
  if (other.retry) removal.way = prune::Removal::Way::Keep;
  // The outcome that calls for a decision or for a retry leads.
  if (removal.outcome.state == State::Ready || other.retry == Retry::Soon) std::swap(removal.outcome, other);
  if (!other.message.empty()) removal.outcome.message += "; " + other.message;
}

ObjectReport previewOf(const prune::Removal& removal) {
  ObjectReport report = reportOn(removal.id, removal.version, removal.file, removal.outcome);
  if (!removal.windsUp || !removal.live || removal.way == prune::Removal::Way::Delete) return report;
  if (report.state == State::Ready) report.action = Action::Configured;
  report.steps.emplace_back(
      "wind up the change that it left the source in: remove its fences, and stop serving the versions that "
      "were to go or that lose values");
  return report;
}

}  // namespace crdsync::sync
