#include "core/finding_json.h"

#include "core/object.h"

namespace crdsync {

Json findingAsJson(const Finding& finding) {
  Json json = {{"rule", finding.rule},
               {"severity", finding.severity == Severity::Breaking ? "breaking" : "note"},
               {"version", finding.version},
               {"path", finding.path},
               {"message", finding.message},
               {"holds", finding.holds()},
               {"accepted", finding.accepted}};
  if (finding.affected)
    json["affected"] = {{"count", finding.affected->count},
                        {"objects", finding.affected->objects},
                        {"managers", finding.affected->managers}};
  if (!finding.fix.empty()) json["fix"] = finding.fix;
  return json;
}

Finding findingFromJson(const Json& json) {
  Finding finding{.rule = stringAt(json, "rule"),
                  .severity = stringAt(json, "severity") == "breaking" ? Severity::Breaking : Severity::Note,
                  .version = stringAt(json, "version"),
                  .path = stringAt(json, "path"),
                  .message = stringAt(json, "message"),
                  .impact = isTrueAt(json, "holds") ? Impact::Harmful : Impact::Unexamined,
                  .accepted = isTrueAt(json, "accepted"),
                  .fix = stringAt(json, "fix")};
  if (!json.contains("affected")) return finding;
  const auto countIn = [](const Json& number) {
    return number.is_number_unsigned() ? number.get<std::size_t>() : 0;
  };
  Affected& affected = finding.affected.emplace(
      Affected{countIn(at(json, "affected", "count")), stringsOf(at(json, "affected", "objects"))});
  for (const auto& [manager, count] : membersOf(at(json, "affected", "managers")))
    affected.managers[manager] = countIn(count);
  return finding;
}

}  // namespace crdsync
