#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "crdsync/backup.h"
#include "crdsync/cluster.h"
#include "crdsync/error.h"
#include "crdsync/logging.h"
#include "crdsync/options.h"
#include "crdsync/report.h"
#include "crdsync/source.h"

namespace crdsync {

CRDSYNC_API const char* version();

/// A connection to one cluster. It may be used from several threads at once.
///
/// Every call blocks. It throws Error if the options or the source are unusable, and Cancelled once `stop` is
/// triggered. What becomes of single objects, a time-out included, is in the Report: check Report::ok().
class CRDSYNC_API Client {
 public:
  /// Reads the kubeconfig or the service account, but does not connect yet.
  explicit Client(const ClusterOptions& cluster = {});
  ~Client();
  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;

  /// As reports name it.
  [[nodiscard]] const std::string& cluster() const;

  /// Deploys the source. Returns when every CRD is served and every object is applied, held or failed.
  [[nodiscard]] Report apply(const Source& source, const Options& options = {},
                             const std::stop_token& stop = {});
  /// What apply() would do. Persists nothing.
  [[nodiscard]] Report diff(const Source& source, const Options& options = {},
                            const std::stop_token& stop = {});
  /// Keeps applying the source, and repairs drift. Returns once `stop` is triggered.
  void run(const Source& source, const Options& options, const AgentOptions& agent,
           const std::stop_token& stop);

  /// Serves an admission webhook that judges changes and deletions of CRDs. Returns once `stop` is triggered.
  void guard(const Options& options, const GuardOptions& guardOptions, const std::stop_token& stop);
  /// What would break the next upgrade of these CRDs, or of all. It only gets and lists.
  [[nodiscard]] Report audit(const std::vector<std::string>& crdNames = {}, const Options& options = {},
                             const std::stop_token& stop = {});

  /// Creates the CRDs in `manifest` that are absent, changes none that exists, and waits until all are
  /// served. The set's other objects are left as they are.
  [[nodiscard]] Report ensureCrd(std::string manifest, const Options& options = {},
                                 const std::stop_token& stop = {});
  /// Whether the cluster serves the kind now. Throws Error if it can't tell.
  [[nodiscard]] bool hasKind(const std::string& apiVersion, const std::string& kind,
                             const std::stop_token& stop = {});
  /// False if the kind is not served in time.
  [[nodiscard]] bool waitForKind(const std::string& apiVersion, const std::string& kind,
                                 std::chrono::milliseconds timeout, const std::stop_token& stop = {});
  /// Waits for CRDs by name, such as "widgets.example.com", and for `options.revision` if that is set.
  [[nodiscard]] Report waitForCrds(const std::vector<std::string>& names, const Options& options = {},
                                   const std::stop_token& stop = {});

  [[nodiscard]] Report status(const Options& options = {}, const std::stop_token& stop = {});
  /// Rewrites the CRDs' objects in their storage version, and trims storedVersions.
  [[nodiscard]] Report migrate(const std::vector<std::string>& crdNames, const Options& options = {},
                               const std::stop_token& stop = {});
  /// What migrate() would do.
  [[nodiscard]] Report previewMigrate(const std::vector<std::string>& crdNames, const Options& options = {},
                                      const std::stop_token& stop = {});

  /// Deletes what the set `options.name` deployed, as far as the guards allow, and waits until it is gone.
  [[nodiscard]] Report destroy(const Options& options, const std::stop_token& stop = {});
  /// What destroy() would do.
  [[nodiscard]] Report previewDestroy(const Options& options, const std::stop_token& stop = {});

  /// The backups in the client's namespace, or in `options.backupDir`. An empty `crdName` means all.
  [[nodiscard]] BackupList backups(const std::string& crdName = {}, const Options& options = {},
                                   const std::stop_token& stop = {});
  void deleteBackup(const std::string& name, const Options& options = {}, const std::stop_token& stop = {});
  /// Puts a backup's values, or its deleted CRD and objects, back. Throws Error, with nothing written, if the
  /// CRD can't hold them. The report has the CRD, and each object that was not restored in full.
  [[nodiscard]] Report restore(const std::string& name, const Options& options = {},
                               const std::stop_token& stop = {});
  /// What restore() would do.
  [[nodiscard]] Report previewRestore(const std::string& name, const Options& options = {},
                                      const std::stop_token& stop = {});

 private:
  class Connection;
  std::unique_ptr<Connection> connection_;
};

/// Compares two sources with no cluster.
CRDSYNC_API Report diffSources(const Source& base, const Source& head, const Options& options = {},
                               const std::stop_token& stop = {});

// These check several clusters side by side. One that can't be used gets a report with that error.
CRDSYNC_API FleetReport diffFleet(const std::vector<ClusterOptions>& clusters, const Source& source,
                                  const Options& options = {}, const std::stop_token& stop = {});
CRDSYNC_API FleetReport auditFleet(const std::vector<ClusterOptions>& clusters,
                                   const std::vector<std::string>& crdNames = {}, const Options& options = {},
                                   const std::stop_token& stop = {});

enum class Syntax { Yaml, JsonArray };

/// The source's objects as they are read, with the values of Secrets hidden.
CRDSYNC_API std::string render(const Source& source, Syntax syntax, const Options& options = {},
                               const std::stop_token& stop = {});

}  // namespace crdsync
