#pragma once

#include <string>

#include "crdsync/backup.h"
#include "crdsync/report.h"

namespace crdsync::report {

std::string asText(const Report& report, bool colored);
std::string asJson(const Report& report);
/// What GitHub takes as one comment.
constexpr std::size_t kCommentBytes = 65'536;
/// At most `budget` bytes.
std::string asMarkdown(const Report& report, std::size_t budget = kCommentBytes);

std::string asText(const FleetReport& fleet, bool colored);
std::string asJson(const FleetReport& fleet);
std::string asMarkdown(const FleetReport& fleet);

std::string asText(const BackupList& list);
std::string asJson(const BackupList& list);

}  // namespace crdsync::report
