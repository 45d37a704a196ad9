#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "core/clock.h"
#include "core/files.h"

namespace crdsync {

/// A program to run directly, never through a shell.
struct Command {
  std::vector<std::string> arguments;  ///< The first is the program, looked up in PATH.
  /// Changes to our own environment. No value removes the variable.
  std::map<std::string, std::optional<std::string>> environment;
  std::filesystem::path folder;  ///< Empty means ours.
  std::string input;
  bool showsErrors = false;    ///< It writes to our standard error.
  bool takesTerminal = false;  ///< It reads our standard input, from our own process group.
};

/// The exit code of a child that the kernel or the host program has reaped, as when SIGCHLD is ignored.
constexpr int kLostExitCode = -1;

struct ProcessResult {
  int exitCode = 0;  ///< 128 plus the signal, if one ended it; or kLostExitCode.
  std::string out;
  std::string err;
};

/// A child in its own process group, with its output kept in memory. Destroying it kills the group.
class Process {
 public:
  /// Throws Error if the program can't be started.
  explicit Process(const Command& command);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  [[nodiscard]] pid_t id() const { return id_; }
  /// What it has written so far.
  [[nodiscard]] std::string out() const;
  [[nodiscard]] std::string err() const;
  bool hasExited();

  /// Throws Error after `timeout` or past the file size limit of output, and Cancelled on `stop`.
  ProcessResult wait(Duration timeout, const std::stop_token& stop = {});

 private:
  std::string program_;
  FileDescriptor out_;
  FileDescriptor err_;
  bool hasOwnGroup_;
  pid_t id_ = 0;
  std::optional<int> exitCode_;
};

/// The full path of a program in PATH.
std::optional<std::filesystem::path> findProgram(const std::string& name);

}  // namespace crdsync
