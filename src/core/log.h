#pragma once

#include <fmt/format.h>

#include <atomic>
#include <cstddef>
#include <string>
#include <utility>

#include "crdsync/logging.h"

namespace crdsync::log {

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  writeLog(LogLevel::Debug, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  writeLog(LogLevel::Info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  writeLog(LogLevel::Warning, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  writeLog(LogLevel::Error, fmt::format(format, std::forward<Args>(args)...));
}

/// Shows how far long work is: a line that rewrites itself on a terminal, a log line every 10 s elsewhere.
class Progress {
 public:
  /// A `total` of 0 means unknown.
  explicit Progress(std::string activity, std::size_t total = 0);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Safe from any thread.
  void advance(std::size_t steps = 1);

 private:
  std::string activity_;
  std::size_t total_;
  std::atomic<std::size_t> done_ = 0;
  std::atomic<long> showAt_;
};

}  // namespace crdsync::log
