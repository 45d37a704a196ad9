#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "cli/arguments.h"

namespace crdsync::cli {

/// The groups of flags that a command can take, besides those that all take.
enum class FlagGroup {
  Base,
  Source,
  Applying,
  Agent,
  Waiting,
  Accepting,
  Deleting,
  DryRun,
  BackupStore,
  Backups,
  Restoring,
  Reporting,
  Auditing,
  Migrating,
  Guard,
  HandingBack
};

/// One row of the table from which commands are both declared and run.
struct Command {
  std::string name;
  std::string job;
  std::string examples;
  std::vector<FlagGroup> flags;
  std::vector<std::string> formats;  ///< Of --output. The first is the default.
  /// Prints the result, and returns the exit code.
  std::function<int(const Arguments&, const std::stop_token&)> run;
  bool runsUntilStopped = false;  ///< A signal is its normal end, and its log its only output.
};

const std::vector<Command>& commandTable();

constexpr int kErrorExit = 2;

/// Writes to standard output. Throws Error, except if the reader has gone.
void print(const std::string& text);

}  // namespace crdsync::cli
