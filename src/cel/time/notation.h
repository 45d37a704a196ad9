#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cel/runtime/value.h"

// Times and durations as text. Durations are in nanoseconds.
namespace crdsync::cel {

/// "2024-02-29", as midnight in UTC.
std::optional<Instant> parseDate(std::string_view text);
/// RFC 3339, as Go reads it.
std::optional<Instant> parseTimestamp(std::string_view text);
/// OpenAPI's `date-time` as the server reads it, which may lack the zone or be empty.
std::optional<Instant> parseLooseTimestamp(std::string_view text);

/// Go's notation, such as "1h30m" or "-1.5s".
std::optional<std::int64_t> parseDuration(std::string_view text);
/// OpenAPI's `duration` as the server reads it, which may also be "1d" or "3 weeks".
std::optional<std::int64_t> parseLooseDuration(std::string_view text);

std::string timestampText(const Instant& time);
std::string durationText(std::int64_t nanos);

}  // namespace crdsync::cel
