#include <fmt/format.h>

#include <algorithm>

#include "core/json.h"
#include "core/text.h"
#include "report/forms.h"

namespace crdsync::report {

std::string asText(const BackupList& list) {
  if (list.backups.empty()) return "no backups\n";
  std::size_t nameWidth = 0;
  std::size_t crdWidth = 0;
  for (const BackupInfo& backup : list.backups) {
    nameWidth = std::max(nameWidth, backup.name.size());
    crdWidth = std::max(crdWidth, backup.crd.size());
  }
  const auto row = [&](const BackupInfo& backup, const std::string& objects) {
    return escapeUnprintable(fmt::format("{:<{}}  {:<{}}  {:<20}  {:>7}  {}", backup.name, nameWidth,
                                         backup.crd, crdWidth, backup.created, objects, backup.reason)) +
           "\n";
  };
  std::string text = row({"NAME", "CRD", "CREATED", "REASON"}, "OBJECTS");
  for (const BackupInfo& backup : list.backups) text += row(backup, std::to_string(backup.objects));
  return text;
}

std::string asJson(const BackupList& list) {
  Json json = {{"backups", Json::array()}, {"warnings", list.warnings}};
  for (const BackupInfo& backup : list.backups) {
    json["backups"].push_back({{"name", backup.name},
                               {"crd", backup.crd},
                               {"created", backup.created},
                               {"reason", backup.reason},
                               {"objects", backup.objects}});
  }
  return toJsonText(json, 2) + "\n";
}

}  // namespace crdsync::report
