#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

namespace crdsync::cel {

/// One zone of the system's database, in the format of RFC 8536. The C library can only read the zone of the
/// whole process, and libstdc++ has std::chrono::time_zone only from GCC 13.
class ZoneFile {
 public:
  /// Throws Error if `bytes` is damaged.
  explicit ZoneFile(std::string_view bytes);

  /// Seconds east of UTC.
  [[nodiscard]] std::int64_t offsetAt(std::int64_t seconds) const;

 private:
  /// Such as 02:00 on the last Sunday of March.
  struct YearlyChange {
    explicit YearlyChange(std::string_view text);
    [[nodiscard]] std::int64_t wallSecondsIn(std::chrono::year year) const;

    unsigned month = 0;
    unsigned week = 0;
    unsigned weekday = 0;
    std::int64_t secondsIntoDay = 0;
  };

  /// What holds after the last listed change.
  struct Seasons {
    std::int64_t standardOffset;
    std::int64_t summerOffset;
    YearlyChange summerStart;
    YearlyChange summerEnd;
  };

  void readSeasons(std::string_view footer);

  std::map<std::int64_t, std::int64_t> offsetsFrom_;
  std::optional<Seasons> seasons_;
};

}  // namespace crdsync::cel
