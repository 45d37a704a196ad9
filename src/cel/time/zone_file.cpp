#include "cel/time/zone_file.h"

#include <limits>
#include <string>

#include "cel/text/numbers.h"
#include "cel/text/patterns.h"
#include "cel/time/calendar.h"
#include "core/text.h"
#include "crdsync/error.h"

namespace crdsync::cel {
namespace {

[[noreturn]] void refuseZoneFile() { throw Error("a time zone file is damaged"); }

std::string_view takeBytes(std::string_view& bytes, std::size_t count) {
  if (count > bytes.size()) refuseZoneFile();
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

template <class Integer>
Integer takeBigEndian(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (const char byte : takeBytes(bytes, sizeof(Integer)))
    number = number << 8 | static_cast<unsigned char>(byte);
  return static_cast<Integer>(number);
}

struct ZoneBlock {
  std::string_view times;
  std::string_view typeNumbers;
  std::string_view types;
};

constexpr std::size_t kZoneTypeBytes = 6;

ZoneBlock takeBlock(std::string_view& bytes, std::size_t timeBytes) {
  if (!takeBytes(bytes, 20).starts_with("TZif")) refuseZoneFile();
  const auto count = [&] { return std::size_t{takeBigEndian<std::uint32_t>(bytes)}; };
  const std::size_t universalFlags = count();
  const std::size_t standardFlags = count();
  const std::size_t leapSeconds = count();
  const std::size_t changes = count();
  const std::size_t types = count();
  const std::size_t letters = count();
  const ZoneBlock block{takeBytes(bytes, changes * timeBytes), takeBytes(bytes, changes),
                        takeBytes(bytes, types * kZoneTypeBytes)};
  takeBytes(bytes, letters + leapSeconds * (timeBytes + 4) + standardFlags + universalFlags);
  return block;
}

/// Such as "-3:30".
std::int64_t clockSeconds(const std::string& text) {
  std::int64_t seconds = 0;
  std::int64_t unit = kSecondsPerHour;
  for (const std::string& part : split(text, ':')) {
    const std::optional<int> count = parseInteger<int>(part);
    if (!count) refuseZoneFile();
    seconds += std::abs(std::int64_t{*count}) * unit;
    unit /= 60;
  }
  return text.starts_with('-') ? -seconds : seconds;
}

}  // namespace

ZoneFile::YearlyChange::YearlyChange(std::string_view text) {
  std::string time;
  if (!fits<R"(M(1[0-2]|[1-9])\.([1-5])\.([0-6])(?:/(.+))?)">(text, &month, &week, &weekday, &time)) {
    refuseZoneFile();
  }
  secondsIntoDay = clockSeconds(time.empty() ? "2" : time);
}

std::int64_t ZoneFile::YearlyChange::wallSecondsIn(std::chrono::year year) const {
  const std::chrono::year_month inMonth = year / std::chrono::month(month);
  const std::chrono::weekday day(weekday);
  return secondsIntoDay +
         (week == 5 ? secondsAt(inMonth / day[std::chrono::last]) : secondsAt(inMonth / day[week]));
}

ZoneFile::ZoneFile(std::string_view bytes) {
  takeBlock(bytes, sizeof(std::int32_t));  // The same data for older readers.
  ZoneBlock block = takeBlock(bytes, sizeof(std::int64_t));
  const auto offsetOfType = [&](std::size_t number) {
    std::string_view types = block.types;
    takeBytes(types, number * kZoneTypeBytes);
    return takeBigEndian<std::int32_t>(types);
  };
  offsetsFrom_[std::numeric_limits<std::int64_t>::min()] = offsetOfType(0);
  for (const char number : block.typeNumbers) {
    offsetsFrom_[takeBigEndian<std::int64_t>(block.times)] = offsetOfType(static_cast<unsigned char>(number));
  }
  readSeasons(trim(bytes));
}

void ZoneFile::readSeasons(std::string_view footer) {
  if (footer.find(',') == std::string_view::npos) return;
  std::string standard;
  std::string summer;
  std::string start;
  std::string end;
  if (!fits<R"((?:<[^>]*>|[A-Za-z]+)([\d:+-]+)(?:<[^>]*>|[A-Za-z]+)([\d:+-]*),(.+),(.+))">(
          footer, &standard, &summer, &start, &end)) {
    refuseZoneFile();
  }
  // The footer counts westwards.
  const std::int64_t offset = -clockSeconds(standard);
  seasons_ = Seasons{offset, summer.empty() ? offset + kSecondsPerHour : -clockSeconds(summer),
                     YearlyChange(start), YearlyChange(end)};
}

std::int64_t ZoneFile::offsetAt(std::int64_t seconds) const {
  const auto nextChange = offsetsFrom_.upper_bound(seconds);
  if (nextChange != offsetsFrom_.end() || !seasons_) return std::prev(nextChange)->second;
  const std::chrono::year year = WallTime(seconds).date.year();
  const std::int64_t start = seasons_->summerStart.wallSecondsIn(year) - seasons_->standardOffset;
  const std::int64_t end = seasons_->summerEnd.wallSecondsIn(year) - seasons_->summerOffset;
  const bool isSummer = start < end ? seconds >= start && seconds < end : seconds >= start || seconds < end;
  return isSummer ? seasons_->summerOffset : seasons_->standardOffset;
}

}  // namespace crdsync::cel
