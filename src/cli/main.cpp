#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <map>
#include <thread>

#include "cli/arguments.h"

namespace crdsync::cli {
namespace {

constexpr int kErrorExit = 2;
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

void print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    if (errno != EPIPE)
      throw Error("can't write to standard output: " + std::generic_category().message(errno));
  }
}

Format formatOf(const Arguments& arguments) {
  if (arguments.output == "json") return Format::JsonObject;
  if (arguments.output == "markdown") return Format::Markdown;
  const char* noColor = std::getenv("NO_COLOR");  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  return isatty(STDOUT_FILENO) == 1 && (noColor == nullptr || *noColor == '\0') ? Format::ColoredText
                                                                                : Format::Text;
}

void setUpLogging(const Arguments& arguments) {
  static const std::map<std::string, LogLevel> levels = {{"debug", LogLevel::Debug},
                                                         {"info", LogLevel::Info},
                                                         {"warning", LogLevel::Warning},
                                                         {"error", LogLevel::Error}};
  // The agent's only output is its log.
  const std::string& format =
      arguments.logFormat.empty() && arguments.command == "run" ? arguments.output : arguments.logFormat;
  configureLogging(levels.at(arguments.logLevel), format == "json" ? LogFormat::JsonLines : LogFormat::Text);
}

Report reportOf(const Arguments& arguments, const std::stop_token& stop) {
  const std::string& command = arguments.command;
  const Options& options = arguments.options;
  if (command == "apply" || command == "diff") {
    const Source source = arguments.source();
    if (!arguments.base.empty()) return diffSources(arguments.baseSource(), source, options, stop);
    Client client(arguments.cluster);
    return command == "apply" ? client.apply(source, options, stop) : client.diff(source, options, stop);
  }
  Client client(arguments.cluster);
  if (command == "status") return client.status(options, stop);
  if (command == "wait") return client.waitForCrds(arguments.crds, options, stop);
  if (command == "migrate") return client.migrate(arguments.crds, options, stop);
  return arguments.dryRun ? client.previewDestroy(options, stop) : client.destroy(options, stop);
}

int execute(const Arguments& arguments) {
  setUpLogging(arguments);
  // By default each thread gets an arena of its own, which is faster but keeps what it once held.
  if (arguments.command == "run") mallopt(M_ARENA_MAX, 2);  // NOLINT(concurrency-mt-unsafe): no thread yet.
  const std::stop_token stop = stopOnSignal(arguments.command == "run" ? 0 : kErrorExit);
  if (arguments.command == "run") {
    const Source source = arguments.source();
    Client(arguments.cluster).run(source, arguments.options, arguments.agent, stop);
    return 0;
  }
  if (arguments.command == "render") {
    print(render(arguments.source(), arguments.output == "json" ? Syntax::JsonArray : Syntax::Yaml,
                 arguments.options, stop));
    return 0;
  }
  Report report;
  try {
    report = reportOf(arguments, stop);
  } catch (const Error& error) {
    // A pipeline that posts or parses the output gets the error in the form it expects.
    report = {.kind = arguments.command == "diff" ? Report::Kind::Diff : Report::Kind::Done,
              .errors = {error.what()}};
  }
  for (const std::string& warning : report.warnings) writeLog(LogLevel::Warning, warning);
  if (report.kind != Report::Kind::Status) {
    for (const std::string& error : report.errors) writeLog(LogLevel::Error, error);
  }
  print(formatReport(report, formatOf(arguments)));
  return report.exitCode();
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
  // No destructors: a thread that was abandoned in a stalled git call may still use the libraries.
  std::quick_exit(crdsync::cli::runProgram(argc, argv));
}
