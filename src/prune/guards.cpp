#include "prune/guards.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/keys.h"
#include "core/text.h"

namespace crdsync::prune {
namespace {

using Way = Removal::Way;

constexpr std::size_t kAlwaysPrunable = 5;

struct Inputs {
  const ClusterFacts& cluster;
  const std::optional<Bound>& bound;
  const Policy& policy;
};

std::set<ObjectId> doomedBy(const Removals& removals) {
  std::set<ObjectId> doomed;
  for (const Removal& removal : removals) {
    if (removal.way == Way::Delete) doomed.insert(removal.id);
  }
  return doomed;
}

std::string ownDangerOf(const Removal& removal, const Bystanders& bystanders) {
  if (removal.id.isCore("Namespace")) return "deleting it deletes everything in it";
  if (removal.id.isCore("PersistentVolumeClaim")) return "deleting it may delete its volume";
  if (removal.id.isCore("PersistentVolume")) return "deleting it may delete or orphan its disk";
  if (!removal.id.isCrd()) return "";
  if (!bystanders.uncountable.empty())
    return "its objects would be deleted with it, and can't be counted: " + bystanders.uncountable;
  if (const Affected& objects = bystanders.objects; objects.count > 0) {
    return fmt::format("{} would be deleted with it ({})", countOf(objects.count, "object"),
                       listSome(objects.objects, 3, objects.count));
  }
  return removal.live->gardenerProtected ? fmt::format("it is labelled {}", keys::kGardenerProtected) : "";
}

std::string dangerOf(const Removal& removal, const Bystanders& bystanders) {
  const std::string own = ownDangerOf(removal, bystanders);
  return own + (own.empty() || removal.takesAlong.empty() ? "" : ", and ") + removal.takesAlong;
}

/// The value of --confirm-deletion that confirms this object, whatever else has its name.
std::string confirmationOf(const ObjectId& id) {
  const bool needsKind = !holdsData(id) || id.isCore("PersistentVolume");
  return (needsKind ? id.kind + "/" : "") + id.qualifiedName();
}

bool namesInFull(const std::vector<std::string>& confirmed, const ObjectId& id) {
  return contains(confirmed, confirmationOf(id)) || contains(confirmed, id.kind + "/" + id.qualifiedName());
}

bool isConfirmed(const Removal& removal, const Policy& policy) {
  const std::vector<std::string>& confirmed = policy.options.confirmDeletion;
  const ObjectId& id = removal.id;
  // An agent's settings outlive the deletion that they were for, and a short name may fit another object
  // later.
  const bool namesInShort =
      !policy.isAgent && (contains(confirmed, id.name) || contains(confirmed, id.qualifiedName()));
  return removal.live->deletionConfirmed || namesInShort || namesInFull(confirmed, id);
}

/// Why `count` objects may not be pruned at once, or "" if they may. With a `suspicion` that the source is
/// mistyped, only a --max-prune that is spelled out allows any.
std::string pruneRefusal(std::size_t count, const std::string& suspicion, std::size_t setSize,
                         const Policy& policy) {
  const std::size_t limit = policy.options.maxPrune.value_or(std::max(kAlwaysPrunable, setSize / 2));
  const bool suspicious = count > 0 && !suspicion.empty() && !policy.options.maxPrune;
  if (count <= limit && !suspicious) return "";
  const std::string why = count > limit ? fmt::format("more than the limit of {}", limit) : suspicion;
  return fmt::format(
      "nothing is pruned: {} would be deleted, {}. If that is right, confirm with --max-prune {}",
      countOf(count, "object"), why, count);
}

void doubtUnservedKinds(Removals& removals, const Inputs& inputs) {
  std::map<std::pair<std::string, std::string>, std::optional<Outcome>> doubts;
  for (Removal& removal : removals) {
    if (removal.way != Way::Forget || !removal.resource.plural.empty() || !mayHaveCrds(removal.id.group))
      continue;
    const auto [doubt, isNew] = doubts.try_emplace({removal.id.group, removal.id.kind});
    try {
      if (isNew && inputs.cluster.isDefined(removal.id))
        throw RemoteError("it can't be read, since its CRD is not served", Retry::Later);
    } catch (const RemoteError& error) {
      doubt->second = Outcome::failed(error);
    }
    if (doubt->second) removal.keep(*doubt->second);
  }
}

/// What could not be read may be what would have pushed the count over the limit.
void stopIfAnyUnread(Removals& removals, const Inputs& /*inputs*/) {
  const auto unread = std::ranges::find_if(
      removals, [](const Removal& removal) { return removal.outcome.state == State::Failed; });
  if (unread == removals.end()) return;
  const std::string why = "nothing is deleted, since " + unread->id.text() + " can't be read";
  for (Removal& removal : removals) {
    if (removal.way == Way::Delete) removal.keep(Outcome::skipped(why));
  }
}

/// The record knows only the file that an object was last read from, and it may have moved to a hidden one.
void spareHiddenObjects(Removals& removals, const Inputs& inputs) {
  if (removals.empty() || !inputs.bound) return;
  const HiddenObjects& hidden = *inputs.bound->hidden;
  HiddenObjects inAnyNamespace;
  for (const auto& [id, file] : hidden)
    inAnyNamespace.emplace(ObjectId{id.group, id.kind, "", id.name}, file);
  for (Removal& removal : removals) {
    if (removal.way != Way::Delete) continue;
    const ObjectId& id = removal.id;
    const ObjectId unplaced{id.group, id.kind, "", id.name};
    // The namespace that a manifest gives to a cluster-scoped object means nothing.
    const HiddenObjects& candidates = id.ns.empty() ? inAnyNamespace : hidden;
    auto found = candidates.find(id);
    if (found == candidates.end() && id.ns == inputs.policy.set.ns) found = candidates.find(unplaced);
    if (found == candidates.end()) continue;
    removal.file = asValidUtf8(found->second);
    removal.moved = true;
    removal.keep(Outcome::skipped("left in place: its manifest is now in a file that --exclude hides, " +
                                  removal.file));
  }
}

void spareSharedObjects(Removals& removals, const Inputs& inputs) {
  const std::set<ObjectId> doomed = doomedBy(removals);
  if (doomed.empty()) return;
  try {
    const auto shared = inputs.cluster.listedElsewhere(doomed);
    for (Removal& removal : removals) {
      const auto other = shared.find(removal.id);
      if (other == shared.end()) continue;
      removal.way = Way::Release;
      removal.outcome = Outcome::skipped("left in place: the set " + other->second + " also lists it");
    }
  } catch (const RemoteError& error) {
    const std::string why = std::string("not deleted, since another set may list it: ") + error.what();
    for (Removal& removal : removals) {
      if (removal.way == Way::Delete) removal.keep(Outcome::failed(why, error.retry()));
    }
  }
}

void limitPruning(Removals& removals, const Inputs& inputs) {
  if (!inputs.bound) return;
  const Bound& bound = *inputs.bound;
  std::size_t count = 0;
  std::size_t outsidePath = 0;
  for (const Removal& removal : removals) {
    if (removal.way != Way::Delete) continue;
    ++count;
    if (bound.isOutsidePath(removal.file)) ++outsidePath;
  }
  std::string suspicion;
  if (bound.replacedWhole) suspicion = "which is all that the set had from its earlier source";
  if (outsidePath > 0) suspicion = fmt::format("{} of them from files outside --path", outsidePath);
  const std::string refusal = pruneRefusal(count, suspicion, bound.setSize, inputs.policy);
  if (refusal.empty()) return;
  for (Removal& removal : removals) {
    if (removal.way == Way::Release) removal.keep(removal.outcome);
    if (removal.way == Way::Delete) removal.keep(Outcome::held(refusal));
  }
}

void requireLease(Removals& removals, const Inputs& inputs) {
  if (!inputs.bound || !inputs.bound->withoutLease) return;
  for (Removal& removal : removals) {
    if (removal.way == Way::Delete || removal.way == Way::Release) removal.keep(*inputs.bound->withoutLease);
  }
}

void findDependentData(Removals& removals, const Inputs& inputs) {
  const std::set<ObjectId> doomed = doomedBy(removals);
  if (doomed.empty()) return;
  try {
    traceOwners(removals, inputs.cluster.owners(doomed));
  } catch (const RemoteError& error) {
    const std::string doubt =
        std::string("crdsync can't tell which objects it owns, and those would be deleted with it: ") +
        error.what();
    for (Removal& removal : removals) {
      if (removal.way != Way::Delete) continue;
      removal.takesAlong = doubt;
      if (error.retry() == Retry::Soon) removal.keep(Outcome::failed("not deleted: " + doubt, Retry::Soon));
    }
  }
}

/// The name that confirms a Namespace must not also confirm each claim or volume that happens to have it.
void distrustAmbiguousNames(Removals& removals, const Inputs& inputs) {
  const auto isAtStake = [](const Removal& removal) {
    return holdsData(removal.id) || !removal.takesAlong.empty();
  };
  std::map<std::string, int> uses;
  for (const Removal& removal : removals) {
    if (!isAtStake(removal)) continue;
    for (const std::string& name : std::set{removal.id.name, removal.id.qualifiedName()}) ++uses[name];
  }
  const std::vector<std::string>& confirmed = inputs.policy.options.confirmDeletion;
  const auto fitsOne = [&](const std::string& name) { return uses[name] == 1 && contains(confirmed, name); };
  for (Removal& removal : removals) {
    if (!removal.confirmed || !isAtStake(removal)) continue;
    removal.confirmed = removal.live->deletionConfirmed || namesInFull(confirmed, removal.id) ||
                        fitsOne(removal.id.name) || fitsOne(removal.id.qualifiedName());
  }
}

void requireConfirmations(Removals& removals, const Inputs& inputs) {
  for (Removal& removal : removals) {
    if (removal.way == Way::Delete && !removal.id.isCrd()) requireConfirmation(removal, {});
  }
  // Only now, since an object that is held stands in the way of its CRD like anyone else's.
  const std::set<ObjectId> doomed = doomedBy(removals);
  for (Removal& removal : removals) {
    if (removal.way != Way::Delete || !removal.id.isCrd() || removal.live->terminating) continue;
    requireConfirmation(removal, inputs.cluster.bystanders(removal.id.name, doomed));
  }
  // A CRD that stays keeps all of its objects, the set's own too.
  std::set<std::string> heldCrds;
  for (const Removal& removal : removals) {
    if (removal.id.isCrd() && doomed.contains(removal.id) && removal.way != Way::Delete)
      heldCrds.insert(removal.id.name);
  }
  for (Removal& removal : removals) {
    const std::string crd = removal.resource.plural + "." + removal.resource.api.group;
    if (removal.way == Way::Delete && heldCrds.contains(crd)) {
      removal.keep(Outcome::held("not deleted until the deletion of its CRD " + crd + " is confirmed"));
    }
  }
}

void stopIfAnyHeld(Removals& removals, const Inputs& inputs) {
  const auto held = std::ranges::find_if(
      removals, [](const Removal& removal) { return removal.outcome.state == State::Held; });
  if (!inputs.bound || held == removals.end()) return;
  const std::string why = "nothing is pruned while the deletion of " + held->id.text() + " is held";
  for (Removal& removal : removals) {
    if (removal.way == Way::Delete) removal.keep(Outcome::skipped(why));
  }
}

/// In order: each guard sees only the deletions that those above it have let through.
constexpr std::array kGuards = {
    doubtUnservedKinds,      // A kind that discovery lacks may still have objects.
    stopIfAnyUnread,         // One object that can't be read stops all deletions.
    spareHiddenObjects,      // --exclude hides the file that it moved to.
    spareSharedObjects,      // Another set lists it.
    limitPruning,            // --max-prune, and a source that looks mistyped.
    requireLease,            // Another run of the set may be writing.
    findDependentData,       // What the garbage collector would take along.
    distrustAmbiguousNames,  // A confirmation that fits two objects.
    requireConfirmations,    // Whatever data goes with.
    stopIfAnyHeld,           // A deletion that waits may need what else leaves, such as its controller.
};

}  // namespace

Removal removalOf(const ObjectId& id, const Record::Entry& entry, std::optional<LiveState> live,
                  const Policy& policy) {
  Removal removal{
      .id = id, .version = entry.version, .file = entry.file, .way = Way::Forget, .live = std::move(live)};
  if (!removal.live) return removal;
  removal.confirmed = isConfirmed(removal, policy);
  if (!removal.live->appliedBy(policy.set)) {
    removal.outcome = Outcome::skipped("left in place: this set did not apply it");
  } else if (removal.live->paused) {
    removal.keep(Outcome::skipped(fmt::format("left in place: paused by its {} annotation", keys::kPaused)));
  } else if (removal.live->neverPrune || entry.neverPrune) {
    removal.way = Way::Release;
    removal.outcome =
        Outcome::skipped(fmt::format("left in place: its {} annotation is \"never\"", keys::kPrune));
  } else {
    removal.way = Way::Delete;
    removal.outcome.action = Action::Deleted;
  }
  return removal;
}

void requireConfirmation(Removal& removal, const Bystanders& bystanders) {
  const std::string danger = dangerOf(removal, bystanders);
  if (danger.empty() || removal.live->terminating) return;
  if (removal.confirmed) {
    removal.outcome.message = "confirmed: " + danger;
    return;
  }
  removal.keep(
      Outcome::held(fmt::format("not deleted: {}. Confirm with --confirm-deletion {}, or annotate it {}=true",
                                danger, shellQuote(confirmationOf(removal.id)), keys::kConfirmDeletion)));
  if (bystanders.mayPass && removal.outcome.state == State::Held) removal.outcome.retry = Retry::Soon;
}

void applyGuards(Removals& removals, const ClusterFacts& cluster, const std::optional<Bound>& bound,
                 const Policy& policy) {
  for (const auto guard : kGuards) guard(removals, {cluster, bound, policy});
}

void recheckOwners(Removals& removals, const ClusterFacts& cluster, const Policy& policy) {
  const std::optional<Bound> unbounded;
  findDependentData(removals, {cluster, unbounded, policy});
  distrustAmbiguousNames(removals, {cluster, unbounded, policy});
  for (Removal& removal : removals) {
    if (removal.way == Way::Delete && !removal.confirmed) requireConfirmation(removal, {});
  }
}

void requireConfirmationsOffline(Removals& removals, const Options& options) {
  const Policy policy{.options = options};
  for (Removal& removal : removals) {
    removal.live = LiveState();  // A confirmation that comes with a manifest does not count.
    removal.confirmed = isConfirmed(removal, policy);
  }
  distrustAmbiguousNames(removals, {{}, {}, policy});
  for (Removal& removal : removals) requireConfirmation(removal, {});
}

void applyCommitGuards(Removals& removals, const CommitFacts& commit) {
  for (Removal& removal : removals) {
    if (removal.way != Way::Delete && removal.way != Way::Release) continue;
    // An object that leaves may have been renamed, and its successor is held with the CRD.
    if (auto held = removal.way == Way::Delete ? commit.heldWithItsCrd(removal.id) : std::nullopt) {
      removal.keep(std::move(*held));
    } else if (commit.unapplied) {
      removal.keep(Outcome::skipped("nothing is pruned until " + commit.unapplied->text() + " is applied"));
    }
  }
}

}  // namespace crdsync::prune
