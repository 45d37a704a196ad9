#pragma once

#include <chrono>
#include <cstdint>

namespace crdsync::cel {

constexpr std::int64_t kNanosPerSecond = 1'000'000'000;
constexpr std::int64_t kSecondsPerMinute = 60;
constexpr std::int64_t kSecondsPerHour = 3600;
constexpr std::int64_t kSecondsPerDay = 86'400;
// CEL's timestamps span the years 1 to 9999.
constexpr std::int64_t kFirstSecond = -62'135'596'800;
constexpr std::int64_t kLastSecond = 253'402'300'799;

/// `divisor` is positive.
constexpr std::int64_t floorDivide(std::int64_t dividend, std::int64_t divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

constexpr std::int64_t secondsAt(std::chrono::sys_days day) {
  return day.time_since_epoch().count() * kSecondsPerDay;
}

/// What a calendar and a clock show, some seconds after 1970 began on them.
struct WallTime {
  explicit WallTime(std::int64_t seconds)
      : day(std::chrono::days(floorDivide(seconds, kSecondsPerDay))),
        date(day),
        clock(std::chrono::seconds(seconds - secondsAt(day))) {}

  std::chrono::sys_days day;
  std::chrono::year_month_day date;
  std::chrono::hh_mm_ss<std::chrono::seconds> clock;
};

}  // namespace crdsync::cel
