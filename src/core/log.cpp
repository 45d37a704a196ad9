#include "core/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <array>
#include <mutex>

#include "core/clock.h"
#include "core/json.h"
#include "core/text.h"

namespace crdsync {
namespace {

struct LogState {
  LogState() { logger.set_pattern("%v"); }

  std::mutex mutex;
  spdlog::logger logger{"crdsync", std::make_shared<spdlog::sinks::stderr_sink_st>()};
  std::atomic<LogLevel> level = LogLevel::Info;
  std::atomic<LogFormat> format = LogFormat::Text;
  bool progressLineShown = false;
};

// Never destroyed: a thread that was abandoned in a stalled call may log while the process exits.
LogState& logState() {
  static auto* state = new LogState;
  return *state;
}

bool showsProgressLine() {
  static const bool terminal = isatty(STDERR_FILENO) == 1;
  return terminal && logState().format == LogFormat::Text && logState().level <= LogLevel::Info;
}

/// An empty `text` clears the line. The caller holds the mutex.
void replaceProgressLine(const std::string& text) {
  if (text.empty() && !logState().progressLineShown) return;
  fmt::print(stderr, "\r\x1b[K{}", text);
  logState().progressLineShown = !text.empty();
}

long steadyMilliseconds() { return systemClock().now().time_since_epoch() / Duration(1); }

long progressPeriod() { return showsProgressLine() ? 100 : 10'000; }

}  // namespace

void configureLogging(LogLevel level, LogFormat format) {
  logState().level = level;
  logState().format = format;
}

void writeLog(LogLevel level, std::string message) {
  LogState& state = logState();
  if (level < state.level) return;
  message = withoutLogins(std::move(message));
  constexpr std::array kLevelNames = {"debug", "info", "warning", "error"};
  const char* name = kLevelNames.at(static_cast<std::size_t>(level));
  const std::string time = formatTimestamp(std::chrono::system_clock::now());
  const std::string line = state.format == LogFormat::JsonLines
                               ? toJsonText({{"time", time}, {"level", name}, {"message", message}})
                               : fmt::format("{} {}: {}", time, name, escapeUnprintable(std::move(message)));
  const std::scoped_lock lock(state.mutex);
  replaceProgressLine("");
  state.logger.log(spdlog::level::info, spdlog::string_view_t(line));
}

namespace log {

Progress::Progress(std::string activity, std::size_t total)
    : activity_(std::move(activity)), total_(total), showAt_(steadyMilliseconds() + progressPeriod()) {}

Progress::~Progress() {
  const std::scoped_lock lock(logState().mutex);
  replaceProgressLine("");
}

void Progress::advance(std::size_t steps) {
  const std::size_t done = done_ += steps;
  const long now = steadyMilliseconds();
  long due = showAt_;
  if (now < due || !showAt_.compare_exchange_strong(due, now + progressPeriod())) return;
  std::string text = fmt::format("{}: {}", activity_, done);
  if (total_ >= done && total_ > 0) text += fmt::format(" of {}", total_);
  if (!showsProgressLine()) {
    writeLog(LogLevel::Info, text);
    return;
  }
  const std::scoped_lock lock(logState().mutex);
  replaceProgressLine(escapeUnprintable(text));
}

}  // namespace log
}  // namespace crdsync
