#pragma once

#include <chrono>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "crdsync/options.h"

namespace crdsync {

using Duration = std::chrono::milliseconds;
using TimePoint = std::chrono::steady_clock::time_point;

/// Time as retry loops see it. Tests substitute one that needs no waiting.
class Clock {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual TimePoint now() const = 0;
  /// Throws Cancelled as soon as `stop` is triggered.
  virtual void sleepUntil(TimePoint time, std::stop_token stop) = 0;

  void sleepFor(Duration duration, std::stop_token stop) { sleepUntil(now() + duration, std::move(stop)); }
};

Clock& systemClock();

/// Waits in real time. False if `stop` came first.
bool waitUntil(TimePoint time, const std::stop_token& stop);

/// A stop token that is triggered by its parent, or after `timeout` of real time.
class Deadline {
 public:
  explicit Deadline(Duration timeout, const std::stop_token& parent = {});

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::stop_callback<std::function<void()>> followParent_;
  std::jthread timer_;
};

std::string formatDuration(Duration duration);

/// RFC 3339 in UTC, to the second or to the microsecond.
std::string formatTimestamp(std::chrono::system_clock::time_point time, bool microseconds = false);
/// Reads RFC 3339, to the second. Throws Error.
std::chrono::system_clock::time_point parseTimestamp(const std::string& text);

}  // namespace crdsync
