#include "cel/time/notation.h"

#include <fmt/format.h>

#include <array>
#include <cstdlib>

#include "cel/text/numbers.h"
#include "cel/text/patterns.h"
#include "cel/time/calendar.h"
#include "core/text.h"

namespace crdsync::cel {
namespace {

struct TimeUnit {
  std::string_view symbol;
  std::string_view looseSymbol;
  std::string_view wordStart;
  std::uint64_t nanos;
};

constexpr auto kTimeUnits = std::to_array<TimeUnit>({
    {"ns", "", "nano", 1},
    {"us", "µs", "micro", 1000},
    {"ms", "", "milli", 1'000'000},
    {"s", "", "sec", kNanosPerSecond},
    {"m", "", "min", 60 * kNanosPerSecond},
    {"h", "hr", "hour", 3600 * kNanosPerSecond},
    {"d", "", "day", 86'400 * kNanosPerSecond},
    {"w", "wk", "week", 604'800 * kNanosPerSecond},
});

std::optional<std::uint64_t> nanosPer(std::string_view name) {
  for (const TimeUnit& unit : kTimeUnits) {
    if (name == unit.symbol || name == unit.looseSymbol || name.starts_with(unit.wordStart))
      return unit.nanos;
  }
  return std::nullopt;
}

/// Rounds as Go does, through a double.
std::uint64_t fractionOf(std::uint64_t unit, const std::string& digits) {
  std::uint64_t numerator = 0;
  double scale = 1;
  for (const char digit : digits) {
    if (numerator > (std::uint64_t{1} << 63) / 10) break;
    numerator = numerator * 10 + static_cast<std::uint64_t>(digit - '0');
    scale *= 10;
  }
  return static_cast<std::uint64_t>(static_cast<double>(numerator) * (static_cast<double>(unit) / scale));
}

std::optional<std::int32_t> offsetIn(std::string_view zone) {
  if (zone == "Z") return 0;
  int hours = 0;
  int minutes = 0;
  if (!fits<R"([+-](\d\d):(\d\d))">(zone, &hours, &minutes) || hours > 24 || minutes > 60)
    return std::nullopt;
  return (zone[0] == '-' ? -60 : 60) * (hours * 60 + minutes);
}

}  // namespace

std::optional<Instant> parseDate(std::string_view text) {
  int year = 0;
  unsigned month = 0;
  unsigned day = 0;
  if (!fits<R"((\d{4})-(\d\d)-(\d\d))">(text, &year, &month, &day)) return std::nullopt;
  const auto date = std::chrono::year(year) / std::chrono::month(month) / std::chrono::day(day);
  return date.ok() ? std::optional(Instant{secondsAt(date)}) : std::nullopt;
}

std::optional<Instant> parseTimestamp(std::string_view text) {
  std::string date;
  std::int64_t hour = 0;
  std::int64_t minute = 0;
  std::int64_t second = 0;
  std::string fraction;
  std::string zone;
  if (!fits<R"((.{10})T(2[0-3]|[01]?\d):([0-5]\d):([0-5]\d)(?:[.,](\d+))?([Z+-].*))">(
          text, &date, &hour, &minute, &second, &fraction, &zone)) {
    return std::nullopt;
  }
  const std::optional<Instant> midnight = parseDate(date);
  const std::optional<std::int32_t> offset = offsetIn(zone);
  if (!midnight || !offset) return std::nullopt;
  fraction.resize(9, '0');
  return Instant{midnight->seconds + hour * kSecondsPerHour + minute * kSecondsPerMinute + second - *offset,
                 *parseInteger<std::int32_t>(fraction), *offset};
}

std::optional<Instant> parseLooseTimestamp(std::string_view text) {
  if (text.empty()) return Instant{};
  const std::optional<Instant> time = parseTimestamp(text);
  return time ? time : parseTimestamp(std::string(text) + "Z");
}

std::optional<std::int64_t> parseDuration(std::string_view text) {
  if (!fits<R"([+-]?(0|((\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h))+))">(text)) return std::nullopt;
  const std::int64_t sign = text.starts_with('-') ? -1 : 1;
  std::int64_t total = 0;
  re2::StringPiece rest = pieceOf(text);
  std::string whole;
  std::string fraction;
  std::string symbol;
  while (RE2::Consume(&rest, pattern<R"([+-]?(\d*)\.?(\d*)([^\d.+-]+))">(), &whole, &fraction, &symbol)) {
    const std::uint64_t unit = *nanosPer(symbol == "μs" ? "us" : symbol);
    const std::optional<std::uint64_t> count = parseInteger<std::uint64_t>("0" + whole);
    std::uint64_t nanos = 0;
    std::int64_t signedNanos = 0;
    if (!count || __builtin_mul_overflow(*count, unit, &nanos) ||
        __builtin_add_overflow(nanos, fractionOf(unit, fraction), &nanos) ||
        __builtin_mul_overflow(nanos, sign, &signedNanos) ||
        __builtin_add_overflow(total, signedNanos, &total)) {
      return std::nullopt;
    }
  }
  return total;
}

std::optional<std::int64_t> parseLooseDuration(std::string_view text) {
  if (const std::optional<std::int64_t> nanos = parseDuration(text)) return nanos;
  // The server adds up each count that has a known unit, ignores all else, and lets the sum wrap around.
  std::optional<std::uint64_t> total;
  re2::StringPiece rest = pieceOf(text);
  std::string digits;
  std::string name;
  while (RE2::FindAndConsume(&rest, pattern<R"((\d+)\s*([A-Za-zµ]+))">(), &digits, &name)) {
    const std::optional<std::int64_t> count = parseInteger<std::int64_t>(digits);
    if (!count) return std::nullopt;
    if (const auto unit = nanosPer(lowercase(name))) {
      total = total.value_or(0) + static_cast<std::uint64_t>(*count) * *unit;
    }
  }
  return total ? std::optional(static_cast<std::int64_t>(*total)) : std::nullopt;
}

std::string timestampText(const Instant& time) {
  const WallTime wall(time.seconds + time.offset);
  std::string fraction = fmt::format(".{:09}", time.nanos);
  fraction.erase(time.nanos == 0 ? 0 : fraction.find_last_not_of('0') + 1);
  const int minutes = std::abs(time.offset) / 60;
  const std::string zone = time.offset == 0 ? "Z"
                                            : fmt::format("{}{:02}:{:02}", time.offset < 0 ? '-' : '+',
                                                          minutes / 60, minutes % 60);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}{}", static_cast<int>(wall.date.year()),
                     static_cast<unsigned>(wall.date.month()), static_cast<unsigned>(wall.date.day()),
                     wall.clock.hours().count(), wall.clock.minutes().count(), wall.clock.seconds().count(),
                     fraction, zone);
}

std::string durationText(std::int64_t nanos) {
  const std::int64_t seconds = nanos / kNanosPerSecond;
  const std::int64_t fraction = nanos % kNanosPerSecond;
  return shortestFixedText(static_cast<double>(seconds) + static_cast<double>(fraction) / 1e9) + "s";
}

}  // namespace crdsync::cel
