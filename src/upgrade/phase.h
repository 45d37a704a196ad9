#pragma once

namespace crdsync::upgrade {

/// How far the change of one CRD has come. On a fault or a cancel, each phase leaves the CRD as it is.
/// Nothing is remembered: the next pass reads the CRD, and finds its phase again.
enum class Phase {
  TryingStorage,  ///< Switches the storage version alone, tries the webhook, and switches back if it loses.
  Switching,      ///< Applies the manifest with the retired versions still served.
  Migrating,      ///< Rewrites every object in the storage version, and trims storedVersions.
  Unserving,      ///< Applies the manifest with the retired versions unserved.
  RenamingManagers,  ///< Rewrites the managedFields that still name a retired version.
  Finalizing,        ///< Applies the manifest.
  Held,
  Done,
};

struct Facts {
  bool needsTrial = false;
  bool retiresVersion = false;
  bool retiresStoredVersion = false;
  bool lossFound = false;
};

Phase first(const Facts& facts);
/// What follows once `phase` has done its work.
Phase next(Phase phase, const Facts& facts);

}  // namespace crdsync::upgrade
