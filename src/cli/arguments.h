#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "crdsync/crdsync.h"

namespace crdsync::cli {

struct Command;

/// A command line, with the CRDSYNC_* variables filled in.
struct Arguments {
  const Command* command = nullptr;
  std::vector<std::string> crds;
  std::vector<std::string> files;
  GitSource git;
  ChartSource chart;
  std::string base;
  ClusterOptions cluster;
  Options options;
  AgentOptions agent;
  GuardOptions guard;
  std::vector<std::string> contexts;
  std::string output;
  std::string logLevel = "info";
  std::string logFormat;
  bool dryRun = false;
  std::string backupsOf;  ///< A CRD.
  std::string backup;     ///< The one to restore or to delete.

  /// Throws Error unless exactly one source is given.
  [[nodiscard]] Source source() const;
  [[nodiscard]] Source baseSource() const;
  /// One for each of --contexts.
  [[nodiscard]] std::vector<ClusterOptions> fleet() const;
};

/// The arguments; or the text to print instead of running anything: help, the version or a completion script.
/// Throws Error on wrong usage.
std::variant<Arguments, std::string> parseArguments(int argc, const char* const* argv);

}  // namespace crdsync::cli
