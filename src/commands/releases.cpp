#include "commands/releases.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>
#include <span>
#include <tuple>

#include "commands/departures.h"
#include "commands/shown_change.h"
#include "core/backoff.h"
#include "core/parallel.h"
#include "core/text.h"
#include "safety/accepts.h"
#include "safety/assessment.h"
#include "schema/normalize.h"
#include "source/releases/expansion.h"
#include "source/releases/release_plan.h"
#include "upgrade/forms.h"

namespace crdsync::commands {
namespace {

/// The metadata is the other tool's business.
Json specOf(const Json& crd) {
  return schema::normalizeCrd(
      {{"metadata", {{"name", at(crd, "metadata", "name")}}}, {"spec", at(crd, "spec")}});
}

/// A bundle that the chart leaves out stays as its injector has set it.
Json proposedOver(const Json& live, const Manifest& manifest) {
  Json proposed = manifest.body();
  ssa::yieldCaBundles(manifest.id, proposed, live);
  const FieldPath client{"spec", "conversion", "webhook", "clientConfig"};
  const Json* bundle = valueAt(live, client / "caBundle");
  if (Json* wanted = valueAt(proposed, client); wanted != nullptr && bundle != nullptr && wanted->is_object())
    wanted->emplace("caBundle", *bundle);
  return proposed;
}

Outcome judgeForeignChange(const Context& context, const Json& live, const Json& proposed,
                           const Manifest& manifest) {
  const upgrade::Form baseline = upgrade::baselineOf(live, manifest.crd->storageVersion());
  const safety::Assessment assessment =
      safety::assess(context, baseline.crd, proposed,
                     {.accepts = {context.policy, live, manifest.accepted, manifest.digest},
                      .notes = baseline.notes,
                      .onlyPreviews = true,
                      .inOneWrite = true});
  Outcome outcome =
      assessment.hold.value_or(Outcome{.action = Action::Configured, .findings = assessment.findings});
  for (const std::string& version : schema::Crd::outline(live).storedVersions) {
    if (manifest.crd->find(version) != nullptr || outcome.state == State::Held) continue;
    outcome.replaceWith(Outcome::held(
        fmt::format("the API server will refuse to drop {}, in which objects may be stored. First make "
                    "another version the storage version, and run: crdsync migrate {}",
                    version, manifest.id.name)));
  }
  std::ranges::move(manifest.release.findingsOver(schema::Release::of(at(live, "metadata"))),
                    std::back_inserter(outcome.findings));
  return outcome;
}

ObjectReport diffForeignCrd(const Context& context, const Manifest& manifest) {
  const Json live =
      context.reader.get(kube::Resource::crds().path(manifest.id), context.stop).value_or(nullptr);
  const Json proposed = proposedOver(live, manifest);
  const auto reportOf = [&](const Outcome& outcome) {
    return reportOn(manifest.id, manifest.version, manifest.file, outcome);
  };
  if (!live.is_null() && specOf(live) == specOf(proposed)) return reportOf({});
  if (!live.is_null() && manifest.ifAbsent)
    return reportOf(Outcome::skipped(
        "differs from the cluster, but the release does not upgrade the CRDs in the chart's crds folder"));
  ObjectReport report = reportOf(live.is_null() ? Outcome{Action::Created}
                                                : judgeForeignChange(context, live, proposed, manifest));
  showChange(report, live.is_null() ? Json() : specOf(live), specOf(proposed));
  return report;
}

ObjectReport patiently(const Context& context, const ObjectId& id, const std::string& file,
                       const std::function<ObjectReport()>& work) {
  ObjectReport report;
  try {
    retryTransient(context.clock, context.stop, [&] { report = work(); });
  } catch (const RemoteError& error) {
    report = reportOn(id, "v1", file, Outcome::failed(error));
  }
  return report;
}

}  // namespace

std::vector<std::string> unexaminedReleases(const Revision& revision) {
  std::vector<std::string> warnings;
  for (const ChartRelease& release : revision.releases) {
    const std::string warning =
        fmt::format("not examined: {} in {}: {}", release.id.text(), release.file, release.whyNotExamined);
    if (!release.whyNotExamined.empty() && !contains(warnings, warning)) warnings.push_back(warning);
  }
  return warnings;
}

std::vector<std::string> unexpandedChanges(const std::vector<ObjectReport>& objects,
                                           const Revision& revision) {
  // By kind and name, since a manifest may leave out its namespace.
  std::set<std::pair<std::string, std::string>> valueHolders;
  for (const ManifestPtr& manifest : revision.manifests) {
    for (const ObjectId& holder :
         source::isHelmRelease(manifest->id) ? source::valueHoldersOf(*manifest) : std::vector<ObjectId>())
      valueHolders.emplace(holder.kind, holder.name);
  }
  std::vector<std::string> warnings;
  for (const ObjectReport& object : objects) {
    const ObjectId id{GroupVersion::parse(object.apiVersion).group, object.kind, object.ns, object.name};
    if ((source::choosesCrds(id) || valueHolders.contains({id.kind, id.name})) &&
        object.action != Action::Unchanged && object.action != Action::Skipped)
      warnings.push_back(
          fmt::format("not examined: what {} does to CRDs. Run the diff with --crds-only too", id.text()));
  }
  return warnings;
}

std::vector<std::string> uninstallsBetween(const Revision& base, const Revision& head) {
  std::vector<std::string> warnings;
  for (const ChartRelease& before : base.releases) {
    const auto after = std::ranges::find(head.releases, before.id, &ChartRelease::id);
    if (before.helmName.empty() || (after != head.releases.end() && !after->whyNotExamined.empty())) continue;
    const auto identityOf = [](const ChartRelease& release) {
      return std::tie(release.helmName, release.helmNamespace, release.storageNamespace);
    };
    const bool stays = after != head.releases.end() && identityOf(before) == identityOf(*after);
    for (const ObjectId& crd : before.templates) {
      if (!stays || !after->templates.contains(crd))
        warnings.push_back(
            fmt::format("{} leaves the templates of the Helm release {}, so Helm deletes it unless it is "
                        "annotated with helm.sh/resource-policy: keep",
                        crd.name, before.helmName));
    }
  }
  return warnings;
}

ReleaseReports diffReleases(const Context& context, const Revision& revision) {
  ReleaseReports reports;
  if (revision.releases.empty()) return reports;
  const std::vector<ManifestPtr> all = source::withCrdsOfReleases(revision);
  const std::span foreign = std::span(all).subspan(revision.manifests.size());
  for (const ManifestPtr& crd : foreign) reports.objects[crd->id];
  parallelFor(foreign.size(), kCrdWritesInFlight, [&](std::size_t index) {
    const Manifest& crd = *foreign[index];
    reports.objects.at(crd.id) =
        patiently(context, crd.id, crd.file, [&] { return diffForeignCrd(context, crd); });
  });

  Departures departures;
  retryTransient(context.clock, context.stop, [&] { departures = findDepartures(context, revision); });
  reports.warnings = std::move(departures.doubts);
  for (const Departure& departure : departures.certain) {
    const ObjectId id = ObjectId::ofCrd(stringAt(departure.metadata, "name"));
    ObjectReport removal = patiently(context, id, departure.file, [&] {
      return reportOn(id, "v1", departure.file, judgeDeparture(context, departure));
    });
    if (removal.action != Action::Skipped || !contains(all, id, &Manifest::id))
      reports.objects[id] = std::move(removal);
  }
  return reports;
}

}  // namespace crdsync::commands
