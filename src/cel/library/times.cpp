#include "cel/library/functions.h"
#include "cel/time/calendar.h"
#include "cel/time/zones.h"

namespace crdsync::cel {
namespace {

constexpr std::int64_t kNanosPerMillisecond = 1'000'000;

enum class TimePart {
  Year,
  Month,
  DayOfYear,
  DayOfMonth,
  Date,
  DayOfWeek,
  Hours,
  Minutes,
  Seconds,
  Milliseconds
};

/// Months and days count from 0, except the date.
std::int64_t partOf(const WallTime& wall, std::int32_t nanos, TimePart part) {
  switch (part) {
    case TimePart::Year:
      return static_cast<int>(wall.date.year());
    case TimePart::Month:
      return (wall.date.month() - std::chrono::January).count();
    case TimePart::DayOfYear:
      return (wall.day - std::chrono::sys_days(wall.date.year() / 1 / 1)).count();
    case TimePart::DayOfMonth:
      return (wall.date.day() - std::chrono::day(1)).count();
    case TimePart::Date:
      return static_cast<unsigned>(wall.date.day());
    case TimePart::DayOfWeek:
      return std::chrono::weekday(wall.day).c_encoding();
    case TimePart::Hours:
      return wall.clock.hours().count();
    case TimePart::Minutes:
      return wall.clock.minutes().count();
    case TimePart::Seconds:
      return wall.clock.seconds().count();
    default:
      return nanos / kNanosPerMillisecond;
  }
}

template <TimePart Part>
Value timestampPart(Arguments in, Context& /*context*/) {
  const Instant time = in[0].instant();
  const std::optional<std::int64_t> offset = in.size() == 2 ? zoneOffset(in[1].text(), time.seconds) : 0;
  if (!offset) return Value::error("unknown time zone");
  return Value::integer(partOf(WallTime(time.seconds + *offset), time.nanos, Part));
}

template <std::int64_t Nanos>
Value wholeUnits(Arguments in, Context& /*context*/) {
  return Value::integer(in[0].asInt() / Nanos);
}

}  // namespace

Library timeLibrary() {
  using enum Kind;
  using enum Style;
  Library library{
      {Method, "getHours", {Duration}, wholeUnits<kSecondsPerHour * kNanosPerSecond>},
      {Method, "getMinutes", {Duration}, wholeUnits<kSecondsPerMinute * kNanosPerSecond>},
      {Method, "getSeconds", {Duration}, wholeUnits<kNanosPerSecond>},
      {Method, "getMilliseconds", {Duration}, wholeUnits<kNanosPerMillisecond>},
  };
  const auto addGetter = [&](std::string_view name, decltype(Overload::function) getter) {
    library.push_back({Method, name, {Timestamp}, getter});
    library.push_back({Method, name, {Timestamp, String}, getter});
  };
  addGetter("getFullYear", timestampPart<TimePart::Year>);
  addGetter("getMonth", timestampPart<TimePart::Month>);
  addGetter("getDayOfYear", timestampPart<TimePart::DayOfYear>);
  addGetter("getDayOfMonth", timestampPart<TimePart::DayOfMonth>);
  addGetter("getDate", timestampPart<TimePart::Date>);
  addGetter("getDayOfWeek", timestampPart<TimePart::DayOfWeek>);
  addGetter("getHours", timestampPart<TimePart::Hours>);
  addGetter("getMinutes", timestampPart<TimePart::Minutes>);
  addGetter("getSeconds", timestampPart<TimePart::Seconds>);
  addGetter("getMilliseconds", timestampPart<TimePart::Milliseconds>);
  return library;
}

}  // namespace crdsync::cel
