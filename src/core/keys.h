#pragma once

#include <array>

// The labels, annotations and field managers that users and later releases rely on.
namespace crdsync::keys {

constexpr const char* kFieldManager = "crdsync";
// An apply that holds only annotations would give up every other field of its manager.
constexpr const char* kStatusManager = "crdsync-status";
constexpr const char* kMigrationManager = "crdsync-migration";
constexpr const char* kGuardManager = "crdsync-guard";
constexpr const char* kRestoreManager = "crdsync-restore";

// Labels that crdsync writes.
constexpr const char* kSet = "crdsync.io/set";
constexpr const char* kSetNamespace = "crdsync.io/set-namespace";
constexpr const char* kRecord = "crdsync.io/record";
constexpr const char* kRecordPart = "crdsync.io/record-part";
constexpr const char* kBackup = "crdsync.io/backup";
inline constexpr std::array kOwnLabels = {kSet, kSetNamespace};

// Annotations that crdsync writes.
constexpr const char* kState = "crdsync.io/state";
constexpr const char* kMessage = "crdsync.io/message";
constexpr const char* kRevision = "crdsync.io/revision";
constexpr const char* kSource = "crdsync.io/source";
constexpr const char* kDigest = "crdsync.io/digest";
constexpr const char* kUpgrade = "crdsync.io/upgrade";
constexpr const char* kJudged = "crdsync.io/judged";  // For the guard: the generation that a write replaces.
constexpr const char* kJudgedDeletion = "deletion";   // Its value before a confirmed deletion.
constexpr const char* kGuardMode = "crdsync.io/guard";
constexpr const char* kTrial = "crdsync.io/trial";  // Only 0.1.0 wrote it.
inline constexpr std::array kOwnAnnotations = {kState,  kMessage, kRevision, kSource,
                                               kDigest, kUpgrade, kJudged,   kTrial};
constexpr const char* kRestoring = "crdsync.io/restoring";  // Only until the object is restored in full.

// Annotations that users write.
constexpr const char* kApply = "crdsync.io/apply";
constexpr const char* kPrune = "crdsync.io/prune";
constexpr const char* kAccept = "crdsync.io/accept";
constexpr const char* kConfirmDeletion = "crdsync.io/confirm-deletion";
constexpr const char* kPaused = "crdsync.io/paused";
constexpr const char* kShared = "crdsync.io/shared";
// crdsync adds it to the manifests that it takes from a chart, so it counts as their content.
constexpr const char* kChart = "crdsync.io/chart";

// Those of other tools.
constexpr const char* kLastApplied = "kubectl.kubernetes.io/last-applied-configuration";
constexpr const char* kGardenerProtected = "gardener.cloud/deletion-protected";
constexpr const char* kGardenerConfirmation = "confirmation.gardener.cloud/deletion";

}  // namespace crdsync::keys
