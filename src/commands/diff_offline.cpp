#include <map>
#include <string>
#include <utility>

#include "commands/commands.h"
#include "commands/releases.h"
#include "commands/shown_change.h"
#include "core/rule.h"
#include "core/text.h"
#include "prune/guards.h"
#include "safety/accepts.h"
#include "schema/diff/crd_diff.h"
#include "schema/validate/admission.h"
#include "source/releases/expansion.h"

namespace crdsync::commands {
namespace {

/// Each object's manifest in the base and in the head, or null.
using Pairs = std::map<ObjectId, std::pair<const Manifest*, const Manifest*>>;

void conclude(ObjectReport& report, const Outcome& outcome) {
  report.action = outcome.action;
  report.state = outcome.state;
  report.message = outcome.message;
}

/// The deletions that would wait for a confirmation, as far as the manifests alone show.
std::map<ObjectId, Outcome> heldDeletions(const Pairs& pairs, const Options& options) {
  prune::Removals removals;
  for (const auto& [id, pair] : pairs) {
    if (options.prune && pair.second == nullptr && !pair.first->neverPrune)
      removals.push_back({.id = id, .way = prune::Removal::Way::Delete});
  }
  prune::requireConfirmationsOffline(removals, options);
  std::map<ObjectId, Outcome> held;
  for (const prune::Removal& removal : removals) {
    if (removal.outcome.state == State::Held) held.emplace(removal.id, removal.outcome);
  }
  return held;
}

/// Judges new and changed objects by the CRDs of their own source.
class Validator {
 public:
  explicit Validator(const std::vector<ManifestPtr>& manifests) {
    for (const ManifestPtr& manifest : manifests) {
      if (manifest->crd) definitions_[{manifest->crd->group, manifest->crd->kind}].manifest = manifest;
    }
  }

  void judge(ObjectReport& report, const Manifest& object) {
    constexpr std::size_t kProblemsShown = 5;
    const auto found = definitions_.find({object.id.group, object.id.kind});
    if (found == definitions_.end()) return;
    auto& [manifest, crd] = found->second;
    if (!crd) crd = schema::Crd::parse(manifest->body());
    const auto problems =
        schema::objectionsUnder(*crd, contentOf(object.body(), object.id), nullptr, patterns_).problems;
    if (!problems.empty())
      conclude(report,
               Outcome::failed("invalid under its CRD: " + listSome(problems, kProblemsShown), Retry::Never));
  }

 private:
  struct Definition {
    ManifestPtr manifest;
    std::optional<schema::Crd> crd;
  };

  std::map<std::pair<std::string, std::string>, Definition> definitions_;  ///< By group and kind.
  schema::Patterns patterns_;
};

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
  Pairs pairs;
  for (const ManifestPtr& manifest : comparableManifests(base, head))
    pairs[manifest->id].first = manifest.get();
  const std::vector<ManifestPtr> proposed = comparableManifests(head, base);
  for (const ManifestPtr& manifest : proposed) pairs[manifest->id].second = manifest.get();
  Report report{.kind = Report::Kind::OfflineDiff, .revision = head.commit};
  Validator validator(proposed);
  const std::map<ObjectId, Outcome> held = heldDeletions(pairs, options);
  for (const auto& [id, pair] : pairs) {
    const auto& [before, after] = pair;
    ObjectReport& object = report.objects.emplace_back(compareManifests(before, after, options));
    if (held.contains(id)) conclude(object, held.at(id));
    if (after != nullptr && object.action != Action::Unchanged) validator.judge(object, *after);
  }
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
