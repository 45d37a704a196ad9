#include "commands/releases.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <span>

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
    return reportOf(
        Outcome::skipped("differs, but the release does not upgrade what is in the chart's crds folder"));
  ObjectReport report = reportOf(live.is_null() ? Outcome{Action::Created}
                                                : judgeForeignChange(context, live, proposed, manifest));
  showChange(report, live.is_null() ? Json() : specOf(live), specOf(proposed));
  return report;
}

bool isPartOf(const Json& metadata, const ChartRelease& release) {
  const Json& annotations = at(metadata, "annotations");
  if (!release.helmName.empty())
    return stringAt(annotations, "meta.helm.sh/release-name") == release.helmName &&
           stringAt(annotations, "meta.helm.sh/release-namespace") == release.helmNamespace;
  return source::isApplication(release.id) &&
         (stringAt(annotations, "argocd.argoproj.io/tracking-id").starts_with(release.id.name + ":") ||
          stringAt(metadata, "labels", "argocd.argoproj.io/instance") == release.id.name);
}

Outcome judgeRemoval(const Context& context, const Json& metadata, const ChartRelease& release) {
  const std::string leaves = "it leaves " + release.id.text();
  const Json& annotations = at(metadata, "annotations");
  if (release.helmName.empty()
          ? stringAt(annotations, "argocd.argoproj.io/sync-options").find("Prune=false") != std::string::npos
          : stringAt(annotations, "helm.sh/resource-policy") == "keep")
    return Outcome::skipped(leaves + ", but is marked to stay");
  const schema::Crd crd = schema::Crd::outline(
      context.reader.fetch(kube::Resource::crds().path("", stringAt(metadata, "name")), context.stop));
  if (crd.readableVersion().empty())
    return Outcome::held(leaves + ", and would be deleted with any objects that it has");
  safety::AffectedObjects objects;
  const auto onPage = [&](const Json& items) {
    for (const Json& item : items)
      objects.add({.object = item, .namesKept = context.policy.options.affected});
  };
  context.reader.list(kube::Resource::of(crd, crd.readableVersion()).path(), {.view = kube::View::Metadata},
                      onPage, context.stop);
  std::vector<Finding> findings = {{std::string(nameOf(Rule::CrdRemoved)), Severity::Breaking, "", "",
                                    leaves + ", which deletes it",
                                    objects.empty() ? Impact::None : Impact::Harmful, objects.summary()}};
  safety::markAccepted(findings, crd.name, context.policy.options.accept);
  return safety::holdFor(findings, crd.name)
      .value_or(Outcome{.action = Action::Deleted, .message = leaves, .findings = findings});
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

std::vector<std::string> unexpandedChanges(const std::vector<ObjectReport>& objects) {
  std::vector<std::string> warnings;
  for (const ObjectReport& object : objects) {
    const ObjectId id{GroupVersion::parse(object.apiVersion).group, object.kind, object.ns, object.name};
    if (source::choosesAChart(id) && object.action != Action::Unchanged && object.action != Action::Skipped)
      warnings.push_back(fmt::format(
          "not examined: what {} does to the CRDs of its chart. Run the diff with --crds-only too",
          id.text()));
  }
  return warnings;
}

std::map<ObjectId, ObjectReport> diffReleases(const Context& context, const Revision& revision) {
  std::map<ObjectId, ObjectReport> reports;
  if (revision.releases.empty()) return reports;
  const std::vector<ManifestPtr> all = source::withCrdsOfReleases(revision);
  const std::span foreign = std::span(all).subspan(revision.manifests.size());
  for (const ManifestPtr& crd : foreign) reports[crd->id];
  parallelFor(foreign.size(), kCrdWritesInFlight, [&](std::size_t index) {
    const Manifest& crd = *foreign[index];
    reports.at(crd.id) = patiently(context, crd.id, crd.file, [&] { return diffForeignCrd(context, crd); });
  });

  std::vector<Json> live;
  retryTransient(context.clock, context.stop, [&] {
    context.reader.list(
        kube::Resource::crds().path(), {.view = kube::View::Metadata},
        [&](Json& items) { std::ranges::move(items, std::back_inserter(live)); }, context.stop);
  });
  for (const Json& crd : live) {
    const ObjectId id = ObjectId::ofCrd(stringAt(crd, "metadata", "name"));
    for (const ChartRelease& release : revision.releases) {
      if (!release.whyNotExamined.empty() || !isPartOf(at(crd, "metadata"), release)) continue;
      // Helm deletes one that has left its templates, even if it now comes from somewhere else.
      const auto keepsIt = [&](const ManifestPtr& manifest) {
        return manifest->id == id && !manifest->ifAbsent;
      };
      if (std::ranges::any_of(release.crds, keepsIt)) continue;
      ObjectReport removal = patiently(context, id, release.file, [&] {
        return reportOn(id, "v1", release.file, judgeRemoval(context, at(crd, "metadata"), release));
      });
      if (removal.action != Action::Skipped || !contains(all, id, &Manifest::id))
        reports[id] = std::move(removal);
    }
  }
  return reports;
}

}  // namespace crdsync::commands
