#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "crdsync/error.h"
#include "crdsync/finding.h"

namespace crdsync {

enum class Action { Created, Configured, Unchanged, Deleted, Skipped, Held, Failed };
enum class State { Ready, Pending, Held, Failed };

enum class Verdict {
  Unchanged,
  Safe,     ///< Nothing is lost, and nothing went unchecked.
  Warning,  ///< An accepted loss, a step that must wait, something not examined, or clients that may break.
  Held,
  Error,
};

CRDSYNC_API std::string_view toString(Action action);
CRDSYNC_API std::string_view toString(State state);
CRDSYNC_API std::string_view toString(Verdict verdict);

/// What happened, or would happen, to one object. It never holds a Secret's values.
struct ObjectReport {
  std::string apiVersion;
  std::string kind;
  std::string ns;
  std::string name;
  std::string source;
  Action action = Action::Unchanged;  ///< Not set by status().
  State state = State::Ready;
  std::string revision;  ///< Set by status() alone.
  std::string message;
  std::vector<Finding> findings;

  // Set by diffs alone.
  std::vector<std::string> steps;  ///< What applying does besides the write, such as a takeover or migration.
  std::string before;              ///< JSON. Empty if the object is new or unchanged.
  std::string after;               ///< JSON. Empty if the object is deleted or unchanged.
  std::string unchecked;           ///< Why the server did not check the change. Empty if it did.

  /// It is Pending until a conversion webhook can be called. That is no failure.
  bool awaitsWebhook = false;
  std::string backup;        ///< The name of the backup of what was let go, or "".
  std::string blockedSince;  ///< Of status() and waitForCrds(): the first commit that it is not Ready at.
};

struct CRDSYNC_API Report {
  /// `Served` shows states as `Status` does, but only an error makes it fail.
  enum class Kind { Done, Diff, OfflineDiff, Status, Served, Audit };

  Kind kind = Kind::Done;
  std::string revision;               ///< The commit, if the source is git.
  std::vector<ObjectReport> objects;  ///< Sorted by group, kind, namespace and name.
  std::vector<std::string> errors;    ///< Those that concern no single object.
  std::vector<std::string> warnings;
  std::string cluster;  ///< The context, or else the server's URL. Empty if no cluster was consulted.
  std::string attemptedRevision;  ///< Of a status: the latest commit, unless all of it is applied.
  std::size_t examined = 0;       ///< Of an audit: how many objects.

  /// 0 done or no changes, 1 a diff with safe changes or an audit with findings, 2 something failed, 3
  /// something is held or breaking.
  [[nodiscard]] int exitCode() const;
  [[nodiscard]] Verdict verdict() const;
  /// Nothing failed and nothing is held.
  [[nodiscard]] bool ok() const { return exitCode() <= 1; }
};

/// The same command on several clusters.
struct CRDSYNC_API FleetReport {
  std::vector<Report> clusters;  ///< In the order in which they were given.

  /// These are those of the cluster that fares worst.
  [[nodiscard]] int exitCode() const;
  [[nodiscard]] Verdict verdict() const;
};

enum class Format { Text, ColoredText, JsonObject, Markdown };

/// As the program prints it.
CRDSYNC_API std::string formatReport(const Report& report, Format format);
CRDSYNC_API std::string formatFleet(const FleetReport& fleet, Format format);

}  // namespace crdsync
