#include "core/finding_json.h"
#include "core/json.h"
#include "report/forms.h"
#include "report/phrases.h"

namespace crdsync::report {
namespace {

Json objectAsJson(const ObjectReport& object, Report::Kind kind) {
  Json json = {{"apiVersion", object.apiVersion}, {"kind", object.kind},
               {"namespace", object.ns},          {"name", object.name},
               {"source", object.source},         {"message", object.message},
               {"findings", Json::array()}};
  if (showsStates(kind)) {
    json["state"] = toString(object.state);
    json["revision"] = object.revision;
  } else {
    json["action"] = toString(object.action);
    if (object.awaitsWebhook) json["state"] = toString(object.state);
  }
  for (const Finding& finding : object.findings) json["findings"].push_back(findingAsJson(finding));
  if (!object.blockedSince.empty()) json["blockedSince"] = object.blockedSince;
  if (!object.backup.empty()) json["backup"] = object.backup;
  if (!object.steps.empty()) json["steps"] = object.steps;
  if (!object.unchecked.empty()) json["unchecked"] = object.unchecked;
  return json;
}

Json reportAsJson(const Report& report) {
  Json json = {{"verdict", toString(report.verdict())},
               {"revision", report.revision},
               {"objects", Json::array()},
               {"errors", report.errors},
               {"warnings", report.warnings}};
  for (const ObjectReport& object : report.objects)
    json["objects"].push_back(objectAsJson(object, report.kind));
  if (!report.cluster.empty()) json["cluster"] = report.cluster;
  if (!report.attemptedRevision.empty()) json["attemptedRevision"] = report.attemptedRevision;
  if (report.kind == Report::Kind::Audit) json["examined"] = report.examined;
  return json;
}

}  // namespace

std::string asJson(const Report& report) { return toJsonText(reportAsJson(report), 2) + "\n"; }

std::string asJson(const FleetReport& fleet) {
  Json json = {{"verdict", toString(fleet.verdict())}, {"clusters", Json::array()}};
  for (const Report& report : fleet.clusters)
    json["clusters"].emplace_back(reportAsJson(report))["context"] = report.cluster;
  return toJsonText(json, 2) + "\n";
}

}  // namespace crdsync::report
