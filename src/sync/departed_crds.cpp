#include "sync/departed_crds.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "set/live_reader.h"
#include "upgrade/winding_up.h"

namespace crdsync::sync {
namespace {

using Way = prune::Removal::Way;

void addOutcome(prune::Removal& removal, Outcome other) {
  if (other.retry) removal.way = Way::Keep;
  // The outcome that calls for a decision or for a retry leads.
  if (removal.outcome.state == State::Ready || other.retry == Retry::Soon) std::swap(removal.outcome, other);
  if (!other.message.empty()) removal.outcome.message += "; " + other.message;
}

}  // namespace

DepartedCrds departedCrds(const std::map<ObjectId, Record::Entry>& objects, const Targets& source) {
  DepartedCrds departed;
  for (const auto& [id, entry] : objects) {
    if (id.isCrd() && !source.objects.contains(id)) departed[id] = {entry};
  }
  return departed;
}

DepartedCrds departedCrds(const Record& record, const Targets& source, const std::string& description) {
  DepartedCrds departed = departedCrds(record.objects, source);
  for (auto& [id, crd] : departed) crd.ofOtherSource = !record.cameFrom(crd.entry, description);
  return departed;
}

void findUnfinishedChanges(const Context& context, const PlanRequest& request, prune::Removals& removals) {
  prune::Removals departed;
  std::vector<Lookup> lookups;
  for (const auto& [id, crd] : request.departedCrds) {
    departed.push_back(
        {.id = id, .version = crd.entry.version, .file = crd.entry.file, .resource = kube::Resource::crds()});
    lookups.push_back({id, kube::Resource::crds().api});
  }
  // Commands without --prune may apply several sources to one set, and then none speaks for another's CRD.
  const auto hasLeft = [&](const ObjectId& id) {
    return context.policy.isAgent || context.policy.options.prune ||
           !request.departedCrds.at(id).ofOtherSource;
  };
  const auto failed = [&](std::size_t index, const RemoteError& error) {
    prune::Removal& crd = departed[index];
    if (!hasLeft(crd.id)) return;
    const std::string why =
        std::string("it left the source, and crdsync can't tell whether a change of it is unfinished: ") +
        error.what();
    // A role that names the source's CRDs loses a name together with the source.
    const auto* refusal = dynamic_cast<const kube::ApiError*>(&error);
    crd.windsUp = refusal == nullptr || !refusal->lacksPermission();
    crd.outcome = crd.windsUp ? Outcome::failed(why, error.retry()) : Outcome::skipped(why);
  };
  const auto found = [&](std::size_t index, const kube::Resource& /*resource*/, const Json& live,
                         kube::View /*view*/) {
    prune::Removal& crd = departed[index];
    try {
      if (!upgrade::needsWindingUp(live, context.policy.set)) return true;
      crd.live = LiveState::of(at(live, "metadata"));
      crd.windsUp = hasLeft(crd.id);
      if (!crd.windsUp)
        crd.outcome = Outcome::skipped(
            "another source of this set left it in the middle of a change. Apply its manifest again to "
            "finish the change, or that source without the CRD to wind the change up");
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

void windUpDeparted(const Context& context, kube::Writer* writer, const Targets& source,
                    prune::Removals& removals) {
  for (prune::Removal& removal : removals) {
    if (!removal.windsUp || !removal.live || removal.way == Way::Forget || removal.way == Way::Delete)
      continue;
    try {
      const std::optional<upgrade::WindingUp> plan = upgrade::planWindingUp(context, removal.id.name, source);
      if (plan && writer != nullptr) upgrade::windUp(context, *writer, *plan);
      if (plan) addOutcome(removal, plan->outcome);
    } catch (const RemoteError& error) {
      Outcome failure = Outcome::failed(error);
      failure.message.insert(0,
                             "it left the source in the middle of a change, which could not be wound up: ");
      addOutcome(removal, std::move(failure));
    }
  }
}

}  // namespace crdsync::sync
