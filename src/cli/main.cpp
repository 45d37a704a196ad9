#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <map>
#include <thread>

#include "cli/commands.h"

namespace crdsync::cli {
namespace {

constexpr std::chrono::milliseconds kLongestShutdown(1700);

/// SIGTERM and SIGINT trigger the token. If a clean stop takes too long, the process exits anyway.
std::stop_token stopOnSignal(int exitCode) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::stop_source source;
  std::thread([signals, source, exitCode]() mutable {
    int signal = 0;
    sigwait(&signals, &signal);
    source.request_stop();
    std::this_thread::sleep_for(kLongestShutdown);
    std::_Exit(exitCode);
  }).detach();
  return source.get_token();
}

void setUpLogging(const Arguments& arguments) {
  static const std::map<std::string, LogLevel> levels = {{"debug", LogLevel::Debug},
                                                         {"info", LogLevel::Info},
                                                         {"warning", LogLevel::Warning},
                                                         {"error", LogLevel::Error}};
  const std::string& format = arguments.logFormat.empty() && arguments.command->runsUntilStopped
                                  ? arguments.output
                                  : arguments.logFormat;
  configureLogging(levels.at(arguments.logLevel), format == "json" ? LogFormat::JsonLines : LogFormat::Text);
}

int execute(const Arguments& arguments) {
  const Command& command = *arguments.command;
  setUpLogging(arguments);
  // By default each thread gets an arena of its own, which is faster but keeps what it once held.
  if (command.runsUntilStopped) mallopt(M_ARENA_MAX, 2);  // NOLINT(concurrency-mt-unsafe): no thread yet.
  return command.run(arguments, stopOnSignal(command.runsUntilStopped ? 0 : kErrorExit));
}

int runProgram(int argc, const char* const* argv) {
  try {
    const auto parsed = parseArguments(argc, argv);
    if (const auto* arguments = std::get_if<Arguments>(&parsed)) return execute(*arguments);
    print(std::get<std::string>(parsed));
    return 0;
  } catch (const std::bad_alloc&) {
    writeLog(LogLevel::Error, "out of memory");
  } catch (const std::exception& error) {
    writeLog(LogLevel::Error, error.what());
  }
  return kErrorExit;
}

}  // namespace
}  // namespace crdsync::cli

int main(int argc, char** argv) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  // If our parent ignores it then so do we, and the kernel discards the exit codes of our children.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  // No destructors: a thread that was abandoned in a stalled git call may still use the libraries.
  std::quick_exit(crdsync::cli::runProgram(argc, argv));
}
