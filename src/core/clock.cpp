#include "core/clock.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <condition_variable>
#include <cstring>
#include <ctime>
#include <map>
#include <mutex>

#include "core/errors.h"

namespace crdsync {

bool waitUntil(TimePoint time, const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  never.wait_until(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

namespace {

class SystemClock final : public Clock {
 public:
  [[nodiscard]] TimePoint now() const override { return std::chrono::steady_clock::now(); }
  void sleepUntil(TimePoint time, std::stop_token stop) override {
    if (!waitUntil(time, stop)) throw Cancelled();
  }
};

}  // namespace

Clock& systemClock() {
  static SystemClock clock;
  return clock;
}

Deadline::Deadline(Duration timeout, const std::stop_token& parent)
    : followParent_(parent, [this] { source_.request_stop(); }),
      timer_([this, end = systemClock().now() + timeout](std::stop_token destroyed) {
        if (waitUntil(end, destroyed)) source_.request_stop();
      }) {}

Duration parseDuration(std::string_view text) {
  static const std::map<std::string_view, double> millisecondsPer = {
      {"ns", 1e-6}, {"us", 1e-3}, {"µs", 1e-3}, {"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}};
  constexpr double kLongest = 100 * 365 * 24 * 3600e3;
  if (text == "0") return {};
  double total = 0;
  std::string_view rest = text;
  do {
    double amount = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), amount, std::chars_format::fixed);
    rest.remove_prefix(static_cast<std::size_t>(end - rest.begin()));
    const auto unit = millisecondsPer.find(rest.substr(0, rest.find_first_of("0123456789.")));
    if (error != std::errc() || unit == millisecondsPer.end() || !(amount >= 0) ||
        total + amount * unit->second > kLongest) {
      throw Error(fmt::format("\"{}\" is not a duration such as 500ms, 90s or 1h30m", text));
    }
    total += amount * unit->second;
    rest.remove_prefix(unit->first.size());
  } while (!rest.empty());
  return Duration(std::llround(total));
}

std::string formatDuration(Duration duration) {
  const auto count = duration.count();
  if (count < 1000) return fmt::format("{}ms", count);
  if (count % 60'000 == 0) return fmt::format("{}m", count / 60'000);
  return fmt::format("{:g}s", std::round(static_cast<double>(count) / 100) / 10);
}

std::string formatTimestamp(std::chrono::system_clock::time_point time, bool microseconds) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm utc{};
  gmtime_r(&seconds, &utc);
  std::array<char, 32> buffer{};
  std::string text(buffer.data(), std::strftime(buffer.data(), buffer.size(), "%FT%T", &utc));
  if (microseconds) {
    text += fmt::format(".{:06}", time.time_since_epoch() / std::chrono::microseconds(1) % 1'000'000);
  }
  return text + "Z";
}

std::chrono::system_clock::time_point parseTimestamp(const std::string& text) {
  std::tm parsed{};
  const char* rest = strptime(text.c_str(), "%FT%T", &parsed);
  if (rest != nullptr) rest = strptime(rest + std::strspn(rest, ".0123456789"), "%z", &parsed);
  if (rest == nullptr || *rest != '\0') throw Error(fmt::format("\"{}\" is not an RFC 3339 time", text));
  const long offset = parsed.tm_gmtoff;
  constexpr std::time_t kLatest = 9'000'000'000;  // The clock's nanoseconds overflow soon after.
  return std::chrono::system_clock::from_time_t(
      std::clamp<std::time_t>(timegm(&parsed) - offset, 0, kLatest));
}

}  // namespace crdsync
