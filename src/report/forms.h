#pragma once

#include <string>

#include "crdsync/backup.h"
#include "crdsync/report.h"

namespace crdsync::report {

std::string asText(const Report& report, bool colored);
std::string asJson(const Report& report);
/// At most 65,536 bytes, which GitHub takes as one comment.
std::string asMarkdown(const Report& report);

std::string asText(const BackupList& list);
std::string asJson(const BackupList& list);

}  // namespace crdsync::report
