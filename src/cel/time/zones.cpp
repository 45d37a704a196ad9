#include "cel/time/zones.h"

#include <filesystem>
#include <map>
#include <mutex>

#include "cel/errors.h"
#include "cel/text/patterns.h"
#include "cel/time/calendar.h"
#include "cel/time/zone_file.h"
#include "core/files.h"
#include "core/text.h"

namespace crdsync::cel {
namespace {

/// Reads each zone once. It opens only files that the database's index lists, whatever a rule asks for.
class ZoneDatabase {
 public:
  ZoneDatabase() : folder_(environmentVariable("TZDIR")) {
    if (folder_.empty()) folder_ = "/usr/share/zoneinfo";
    for (const std::string& line : split(readFile(folder_ / "tzdata.zi"), '\n')) {
      std::string file;
      std::string alias;
      if (fits<R"(Z (\S+) .*)">(line, &file)) files_.emplace(file, file);
      if (fits<R"(L (\S+) (\S+))">(line, &file, &alias)) files_.emplace(alias, file);
    }
  }

  const ZoneFile* find(std::string_view name) {
    const auto listed = files_.find(name);
    if (listed == files_.end()) return nullptr;
    const std::string& file = listed->second;
    const std::lock_guard lock(mutex_);
    if (!loaded_.contains(file)) loaded_.emplace(file, ZoneFile(readFile(folder_ / file)));
    return &loaded_.at(file);
  }

 private:
  std::filesystem::path folder_;
  std::map<std::string, std::string, std::less<>> files_;
  std::mutex mutex_;
  std::map<std::string, ZoneFile> loaded_;
};

}  // namespace

std::optional<std::int64_t> zoneOffset(std::string_view zone, std::int64_t seconds) {
  if (zone.empty() || zone == "UTC") return 0;
  if (zone == "Local") throw Undecided("the server's own time zone is not known");
  if (zone.find(':') != std::string_view::npos) {
    std::int64_t hours = 0;
    std::int64_t minutes = 0;
    if (!fits<R"(([+-]?\d{1,6}):([+-]?\d{1,6}))">(zone, &hours, &minutes)) return std::nullopt;
    return hours * kSecondsPerHour + (zone[0] == '-' ? -minutes : minutes) * kSecondsPerMinute;
  }
  try {
    static ZoneDatabase database;
    const ZoneFile* file = database.find(zone);
    return file == nullptr ? std::nullopt : std::optional(file->offsetAt(seconds));
  } catch (const Error&) {
    throw Undecided("the time zone database can't be read: install tzdata");
  }
}

}  // namespace crdsync::cel
