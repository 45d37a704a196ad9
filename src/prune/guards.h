#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "prune/owners.h"

namespace crdsync::prune {

// Whether an object may be deleted. Nothing here does I/O.

/// What deleting a CRD would take with it, beyond the objects that are being deleted anyway.
struct Bystanders {
  Affected objects;
  std::string uncountable;  ///< Why they could not be counted, if so.
  bool mayPass = false;     ///< That reason may be gone in a moment.
};

/// What bounds a prune. `delete` has no such bound.
struct Bound {
  std::size_t setSize = 0;
  bool replacedWhole = false;  ///< The source is another one, and has nothing of the set.
  std::function<bool(const std::string& file)> isOutsidePath;
  std::shared_ptr<const HiddenObjects> hidden;
  std::optional<Outcome> withoutLease;  ///< Set if another run of the set may be writing, and says why.
};

/// What the guards ask about the cluster. Each answer costs requests, so a guard asks only if it matters.
struct ClusterFacts {
  /// Whether a CRD defines the kind, and so may hold objects of it although discovery does not list it.
  std::function<bool(const ObjectId&)> isDefined;
  /// Of these objects, those that another set's record lists, with that set. Both throw RemoteError.
  std::function<std::map<ObjectId, std::string>(const std::set<ObjectId>&)> listedElsewhere;
  /// The objects of a CRD that are not among those being deleted.
  std::function<Bystanders(const std::string& crdName, const std::set<ObjectId>&)> bystanders;
  /// The data that these objects could own, with its owners. Throws RemoteError.
  std::function<OwnerGraph(const std::set<ObjectId>&)> owners;
};

/// How the rest of the commit stands.
struct CommitFacts {
  std::optional<ObjectId> unapplied;  ///< An object of the source that is held, has failed or is pending.
  /// The outcome for an object whose CRD is held.
  std::function<std::optional<Outcome>(const ObjectId&)> heldWithItsCrd = [](const ObjectId&) {
    return std::nullopt;
  };
};

/// Decides on one object of the record from its live metadata, which is absent if the object is gone.
Removal removalOf(const ObjectId& id, const Record::Entry& entry, std::optional<LiveState> live,
                  const Policy& policy);

/// Passes the removals through each guard in turn. `delete` has no bound.
void applyGuards(Removals& removals, const ClusterFacts& cluster, const std::optional<Bound>& bound,
                 const Policy& policy);

/// Holds the deletions that have come to take data along since the guards let them through.
void recheckOwners(Removals& removals, const ClusterFacts& cluster, const Policy& policy);

/// For a comparison with no cluster. Holds the deletions that need a confirmation for their kind alone.
void requireConfirmationsOffline(Removals& removals, const Options& options);

/// The guards that depend on the commit. They run on the plan, and again on what came of it.
void applyCommitGuards(Removals& removals, const CommitFacts& commit);

/// Holds the deletion unless it is confirmed or needs no confirmation. `bystanders` matters for a CRD alone.
void requireConfirmation(Removal& removal, const Bystanders& bystanders);

}  // namespace crdsync::prune
