#include <map>
#include <string>
#include <utility>

#include "commands/commands.h"
#include "commands/releases.h"
#include "commands/shown_change.h"
#include "core/rule.h"
#include "safety/accepts.h"
#include "schema/diff/crd_diff.h"
#include "source/releases/expansion.h"

namespace crdsync::commands {
namespace {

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
      report.findings.push_back({.rule = std::string(nameOf(Rule::CrdRemoved)),
                                 .severity = Severity::Breaking,
                                 .message = "CRD removed; pruning it deletes its objects"});
    }
  } else {
    before = contentOf(std::move(before), latest.id);
    after = contentOf(std::move(after), latest.id);
    if (before == after) return report;
    report.action = Action::Configured;
    if (latest.crd)
      report.findings = schema::compareCrds(schema::Crd::parse(before), schema::Crd::parse(after));
    std::ranges::move(head->release.findingsOver(base->release), std::back_inserter(report.findings));
  }
  safety::markAccepted(report.findings, latest.id.name, options.accept, latest.accepted);
  showChange(report, std::move(before), std::move(after));
  return report;
}

/// What a release came to on one side says nothing if it could not be expanded on the other.
std::vector<ManifestPtr> comparableManifests(Revision side, const Revision& other) {
  std::erase_if(side.releases, [&](const ChartRelease& release) {
    return std::ranges::any_of(other.releases, [&](const ChartRelease& twin) {
      return twin.id == release.id && !twin.whyNotExamined.empty();
    });
  });
  return source::withCrdsOfReleases(side);
}

}  // namespace

Report compareRevisions(const Revision& base, const Revision& head, const Options& options) {
  std::map<ObjectId, std::pair<const Manifest*, const Manifest*>> pairs;
  for (const ManifestPtr& manifest : comparableManifests(base, head))
    pairs[manifest->id].first = manifest.get();
  for (const ManifestPtr& manifest : comparableManifests(head, base))
    pairs[manifest->id].second = manifest.get();
  Report report{.kind = Report::Kind::OfflineDiff, .revision = head.commit};
  for (const auto& [id, pair] : pairs)
    report.objects.push_back(compareManifests(pair.first, pair.second, options));
  report.warnings = safety::unusedAccepts(report.objects, head, options.accept);
  for (const auto& more :
       {safety::cautions(report.objects), unexaminedReleases(head), unexaminedReleases(base),
        unexpandedChanges(report.objects, head), uninstallsBetween(base, head)}) {
    std::ranges::copy_if(more, std::back_inserter(report.warnings),
                         [&](const std::string& warning) { return !contains(report.warnings, warning); });
  }
  return report;
}

}  // namespace crdsync::commands
