#include "plan/preview.h"

#include <fmt/format.h>

#include <map>

#include "core/secrets.h"
#include "core/text.h"
#include "plan/holds.h"
#include "plan/planner.h"
#include "plan/trial.h"
#include "schema/crd_change.h"

namespace crdsync::plan {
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

ObjectReport compareManifests(const Manifest* base, const Manifest* head, const Options& options) {
  const Manifest& latest = head != nullptr ? *head : *base;
  ObjectReport report = reportOn(latest.id, latest.version, latest.file, {});
  if (base != nullptr && head != nullptr && base->digest == head->digest) return report;
  Json before = base == nullptr ? Json() : base->body();
  Json after = head == nullptr ? Json() : head->body();
  if (base == nullptr) {
    report.action = Action::Created;
  } else if (head == nullptr) {
    report.action = Action::Deleted;
    if (latest.crd) {
      report.findings.push_back({.rule = "crd-removed",
                                 .severity = Severity::Breaking,
                                 .message = "CRD removed; pruning it deletes its objects"});
    }
  } else {
    before = contentOf(std::move(before), latest.id);
    after = contentOf(std::move(after), latest.id);
    if (before == after) return report;
    report.action = Action::Configured;
    if (latest.crd) report.findings = schema::compareCrds(before, after);
  }
  markAccepted(report.findings, latest.id.name, options.accept, latest.accepted);
  showChange(report, std::move(before), std::move(after));
  return report;
}

}  // namespace

ObjectReport reportOn(const ObjectId& id, const std::string& version, const std::string& file,
                      const Outcome& outcome) {
  return {.apiVersion = GroupVersion{id.group, version}.text(),
          .kind = id.kind,
          .ns = id.ns,
          .name = id.name,
          .source = file,
          .action = outcome.action,
          .state = outcome.state,
          .message = outcome.message,
          .findings = outcome.findings};
}

void showChange(ObjectReport& report, Json before, Json after) {
  if (report.apiVersion == "v1" && report.kind == "Secret") maskSecretChange(before, after);
  if (!before.is_null()) report.before = toJsonText(before);
  if (!after.is_null()) report.after = toJsonText(after);
}

std::vector<std::string> extraSteps(const Step& step) {
  std::vector<std::string> steps;
  if (!step.writes) return steps;
  if (!step.takesOverFrom.empty())
    steps.push_back("take over the fields of " + join(step.takesOverFrom, ", "));
  if (Trial::before(step)) {
    steps.push_back(fmt::format(
        "try the conversion webhook with {} as the storage version, and go back if it loses a value",
        step.target.manifest->crd->storageVersion));
  }
  if (!step.retiredVersions.empty()) {
    const std::string retired = join(step.retiredVersions, ", ");
    const std::string& storage = step.target.manifest->crd->storageVersion;
    steps.insert(steps.end(),
                 {fmt::format("apply the CRD with {} still in it", retired),
                  fmt::format("migrate: rewrite the stored objects and their managedFields in {}", storage),
                  fmt::format("remove {} from storedVersions, then from the CRD", retired)});
  }
  return steps;
}

Report compareRevisions(const Revision& base, const Revision& head, const Options& options) {
  std::map<ObjectId, std::pair<const Manifest*, const Manifest*>> pairs;
  for (const ManifestPtr& manifest : base.manifests) pairs[manifest->id].first = manifest.get();
  for (const ManifestPtr& manifest : head.manifests) pairs[manifest->id].second = manifest.get();
  Report report{.kind = Report::Kind::OfflineDiff, .revision = head.commit};
  for (const auto& [id, pair] : pairs)
    report.objects.push_back(compareManifests(pair.first, pair.second, options));
  report.warnings = unusedAccepts(report.objects, head, options.accept);
  return report;
}

}  // namespace crdsync::plan
