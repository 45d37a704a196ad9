#include "core/json.h"
#include "report/forms.h"

namespace crdsync::report {
namespace {

Json findingAsJson(const Finding& finding) {
  Json json = {{"rule", finding.rule},
               {"severity", finding.severity == Severity::Breaking ? "breaking" : "note"},
               {"version", finding.version},
               {"path", finding.path},
               {"message", finding.message},
               {"holds", finding.holds()},
               {"accepted", finding.accepted}};
  if (finding.affected)
    json["affected"] = {{"count", finding.affected->count}, {"objects", finding.affected->objects}};
  return json;
}

Json objectAsJson(const ObjectReport& object, Report::Kind kind) {
  Json json = {{"apiVersion", object.apiVersion}, {"kind", object.kind},
               {"namespace", object.ns},          {"name", object.name},
               {"source", object.source},         {"message", object.message},
               {"findings", Json::array()}};
  if (kind == Report::Kind::Status) {
    json["state"] = toString(object.state);
    json["revision"] = object.revision;
  } else {
    json["action"] = toString(object.action);
    if (object.awaitsWebhook) json["state"] = toString(object.state);
  }
  for (const Finding& finding : object.findings) json["findings"].push_back(findingAsJson(finding));
  if (!object.backup.empty()) json["backup"] = object.backup;
  if (!object.steps.empty()) json["steps"] = object.steps;
  if (!object.unchecked.empty()) json["unchecked"] = object.unchecked;
  return json;
}

}  // namespace

std::string asJson(const Report& report) {
  Json json = {{"verdict", toString(report.verdict())},
               {"revision", report.revision},
               {"objects", Json::array()},
               {"errors", report.errors},
               {"warnings", report.warnings}};
  for (const ObjectReport& object : report.objects)
    json["objects"].push_back(objectAsJson(object, report.kind));
  return toJsonText(json, 2) + "\n";
}

}  // namespace crdsync::report
