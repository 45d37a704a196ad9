#include "commands/shown_change.h"

#include <string>
#include <vector>

#include "core/secrets.h"

namespace crdsync::commands {
namespace {

void maskSecretChange(Json& before, Json& after) {
  std::vector<std::string> changed;
  for (const auto& [key, value] : at(before, "data").items()) {
    if (at(after, "data").contains(key) && at(after, "data", key) != value) changed.push_back(key);
  }
  maskSecret(before);
  maskSecret(after);
  for (const std::string& key : changed) after["data"][key] = "(hidden, changed)";
}

}  // namespace

void showChange(ObjectReport& report, Json before, Json after) {
  if (report.apiVersion == "v1" && report.kind == "Secret") maskSecretChange(before, after);
  if (!before.is_null()) report.before = toJsonText(before);
  if (!after.is_null()) report.after = toJsonText(after);
}

}  // namespace crdsync::commands
