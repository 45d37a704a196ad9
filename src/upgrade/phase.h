#pragma once

namespace crdsync::upgrade {

/// The phases of one change of a CRD, in their order. Each leaves a CRD under which every object keeps its
/// values.
///
/// On success, next() gives the following phase. On a fault, a cancel or a kill, the CRD stays as the last
/// phase left it, and the next pass reads it and starts from the top. A phase that finds its work done writes
/// nothing. The three phases that narrow the CRD put off a cancel until they have seen what was written
/// meanwhile.
enum class Phase {
  UndoingTrial,      ///< Goes back to the storage version from before a trial that release 0.1.0 left.
  MendingWebhook,    ///< Changes only the webhook's settings, since the live ones keep the objects from being
                     ///< read or rewritten.
  Revealing,         ///< Shows the versions and fields in which objects may store values that no read shows.
  Expanding,         ///< Applies a CRD that admits both the old and the new shape.
  Moving,            ///< The executor rewrites and deletes the objects that excuse the change.
  Rehearsing,        ///< Tries the rewrite of every object in a dry run.
  StoringDefaults,   ///< Rewrites every object, so that it keeps a default that is about to change.
  Fencing,           ///< Makes the server refuse new values for the fields that go.
  Switching,         ///< Narrows to the manifest, with the retired versions still served.
  Migrating,         ///< Rewrites every object in the storage version, and trims storedVersions.
  Unserving,         ///< Narrows to the manifest, with the retired versions not served.
  RenamingManagers,  ///< Rewrites the managedFields that still name a retired version.
  Finalizing,        ///< Narrows to the manifest.
  Done,

  Withdrawing,  ///< Takes back fences, and a webhook that has replaced a broken one. On a hold, also what is
                ///< revealed, and the versions served on trust.
  AwaitingWebhook,  ///< An end: the rest follows once the webhook can be called.
  Held,             ///< An end.
};

/// What is known of the change now. Phases that judge the objects again bring it up to date.
struct Facts {
  bool trialLeft = false;
  bool webhookCanBeMended = false;
  bool held = false;
  bool webhookUntried = false;
  bool hidesValues = false;
  bool preparesStorage = false;
  bool hasExcuses = false;
  bool readsChangingDefault = false;
  bool removesFields = false;
  bool retiresVersion = false;
  bool retiresStoredVersion = false;
  bool isFenced = false;
  bool isRevealing = false;
  bool servesOnTrust = false;
  bool triesAReplacement = false;
};

Phase first(const Facts& facts);
/// What follows once `phase` has done its work.
Phase next(Phase phase, const Facts& facts);

inline bool isEnd(Phase phase) {
  return phase == Phase::Done || phase == Phase::AwaitingWebhook || phase == Phase::Held;
}
/// It takes long, or needs the rest of the commit, so the executor first goes on with that.
bool waitsForThePass(Phase phase);
/// The cluster has the manifest's versions, with their schemas, when this phase is about to run.
inline bool hasManifestsVersions(Phase phase) {
  return phase == Phase::Migrating || phase == Phase::RenamingManagers || phase == Phase::Done;
}

}  // namespace crdsync::upgrade
