#include "set/upgrade_notes.h"

#include <fmt/format.h>

#include "core/errors.h"
#include "core/keys.h"
#include "core/object.h"

namespace crdsync {

UpgradeNotes UpgradeNotes::of(const Json& crd) {
  const auto annotation = [&](const char* key) {
    Json stored = Json::parse(stringAt(crd, "metadata", "annotations", key), nullptr, false);
    if (stored.is_object() && at(stored, "format") != 1)
      throw RemoteError(fmt::format("its {} annotation needs a later crdsync release", key), Retry::Later);
    return stored;
  };
  const Json stored = annotation(keys::kUpgrade);
  UpgradeNotes notes{.untried = stringsOf(at(stored, "untried")),
                     .untriedAddress = isTrueAt(stored, "untriedAddress"),
                     .fenced = isTrueAt(stored, "fenced"),
                     .revealedVersions = stringsOf(at(stored, "revealedVersions")),
                     .retiring = stringsOf(at(stored, "retiring")),
                     .trialFrom = stringAt(annotation(keys::kTrial), "from"),
                     .carried = stringsOf(at(stored, "carried")),
                     .backup = stringAt(stored, "backup")};
  notes.revealedStorageIsWritable = isTrueAt(stored, "revealedStorageIsWritable");
  notes.brokenConversion = at(stored, "brokenConversion");
  notes.replacement = at(stored, "replacement");
  for (const auto& [accept, changes] : membersOf(at(stored, "spent")))
    notes.spent[accept] = stringsOf(changes);
  for (const auto& [path, types] : membersOf(at(stored, "dropped"))) notes.dropped[path] = asString(types);
  for (const auto& [version, paths] : membersOf(at(stored, "revealedFields")))
    notes.revealedFields[version] = stringsOf(paths);
  return notes;
}

std::string UpgradeNotes::text() const {
  Json stored;
  if (!untried.empty()) stored["untried"] = untried;
  if (untriedAddress) stored["untriedAddress"] = true;
  if (triesAReplacement()) stored["brokenConversion"] = brokenConversion;
  if (triesAReplacement()) stored["replacement"] = replacement;
  if (fenced) stored["fenced"] = true;
  if (!revealedVersions.empty()) stored["revealedVersions"] = revealedVersions;
  if (!revealedFields.empty()) stored["revealedFields"] = revealedFields;
  if (revealedStorageIsWritable) stored["revealedStorageIsWritable"] = true;
  if (!retiring.empty()) stored["retiring"] = retiring;
  if (!dropped.empty()) stored["dropped"] = dropped;
  if (!spent.empty()) stored["spent"] = spent;
  if (!carried.empty()) stored["carried"] = carried;
  if (!backup.empty()) stored["backup"] = backup;
  if (stored.is_null()) return "";
  stored["format"] = 1;
  return toJsonText(stored);
}

}  // namespace crdsync
