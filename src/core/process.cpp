#include "core/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <memory>

#include "core/errors.h"
#include "core/input_limits.h"
#include "core/text.h"

namespace crdsync {
namespace {

// Unlike a pipe, a memory file never blocks the child, and needs no writable filesystem.
FileDescriptor memoryFile(std::string_view content = {}) {
  FileDescriptor file(memfd_create("crdsync", MFD_CLOEXEC));
  if (file.get() < 0 || pwrite(file.get(), content.data(), content.size(), 0) != std::ssize(content)) {
    throwSystemError("can't create a memory file");
  }
  return file;
}

FileDescriptor outputFile() {
  FileDescriptor file = memoryFile();
  fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

std::size_t sizeOf(const FileDescriptor& file) {
  struct stat status{};
  return fstat(file.get(), &status) == 0 ? static_cast<std::size_t>(status.st_size) : 0;
}

std::string contentOf(const FileDescriptor& file) {
  std::string content(sizeOf(file), '\0');
  if (pread(file.get(), content.data(), content.size(), 0) < 0) throwSystemError("can't read a memory file");
  return content;
}

std::vector<std::string> environmentOf(const Command& command) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!command.environment.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : command.environment) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

std::vector<char*> nullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Process::Process(const Command& command)
    : program_(command.arguments.at(0)),
      out_(outputFile()),
      err_(outputFile()),
      hasOwnGroup_(!command.takesTerminal) {
  const FileDescriptor input = memoryFile(command.input);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> freeActions(
      &actions, posix_spawn_file_actions_destroy);
  if (!command.takesTerminal) posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out_.get(), STDOUT_FILENO);
  if (!command.showsErrors) posix_spawn_file_actions_adddup2(&actions, err_.get(), STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  if (!command.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());

  // We block and ignore some signals; the child must not inherit that.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const std::unique_ptr<posix_spawnattr_t, int (*)(posix_spawnattr_t*)> freeAttributes(
      &attributes, posix_spawnattr_destroy);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, static_cast<short>((hasOwnGroup_ ? POSIX_SPAWN_SETPGROUP : 0) |
                                                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));

  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = environmentOf(command);
  const int failure = posix_spawnp(&id_, program_.c_str(), &actions, &attributes,
                                   nullTerminated(arguments).data(), nullTerminated(environment).data());
  if (failure != 0) {
    throw Error(fmt::format("can't run {}: {}", program_, std::generic_category().message(failure)));
  }
}

Process::~Process() {
  if (hasExited()) return;
  kill(hasOwnGroup_ ? -id_ : id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

std::string Process::out() const { return contentOf(out_); }

std::string Process::err() const { return contentOf(err_); }

bool Process::hasExited() {
  if (exitCode_) return true;
  int status = 0;
  const pid_t reaped = waitpid(id_, &status, WNOHANG);
  if (reaped < 0) exitCode_ = kLostExitCode;
  if (reaped > 0) exitCode_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return exitCode_.has_value();
}

ProcessResult Process::wait(Duration timeout, const std::stop_token& stop) {
  const TimePoint end = systemClock().now() + timeout;
  while (true) {
    const bool exited = hasExited();
    if (sizeOf(out_) + sizeOf(err_) > limits::kFileBytes) throwFileTooLarge("the output of " + program_);
    if (exited) return {*exitCode_, out(), err()};
    if (systemClock().now() > end) {
      throw Error(fmt::format("{} did not finish within {}", program_, formatDuration(timeout)));
    }
    systemClock().sleepFor(Duration(2), stop);
  }
}

std::optional<std::filesystem::path> findProgram(const std::string& name) {
  for (const std::string& folder : split(environmentVariable("PATH"), ':')) {
    std::filesystem::path candidate = std::filesystem::path(folder) / name;
    std::error_code unreadable;
    if (candidate.is_absolute() && is_regular_file(candidate, unreadable) &&
        access(candidate.c_str(), X_OK) == 0) {
      return candidate;
    }
  }
  return std::nullopt;
}

}  // namespace crdsync
