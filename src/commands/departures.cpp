#include "commands/departures.h"

#include <fmt/format.h>
#include <algorithm>
#include <map>
#include "core/rule.h"
#include "core/text.h"
#include "safety/accepts.h"
#include "safety/subject.h"
#include "source/releases/release_plan.h"

namespace crdsync::commands {

namespace {

constexpr const char* kHelmName = "meta.helm.sh/release-name";
constexpr const char* kHelmNamespace = "meta.helm.sh/release-namespace";

/// By the labels that a controller of Flux puts on what it applies.
ObjectId fluxOwnerOf(const Json& metadata, const std::string& group, const std::string& kind) {
  return {group, kind, stringAt(metadata, "labels", group + "/namespace"),
          stringAt(metadata, "labels", group + "/name")};
}

ObjectId helmReleaseOf(const Json& metadata) {
  return fluxOwnerOf(metadata, "helm.toolkit.fluxcd.io", "HelmRelease");
}

bool names(const ObjectId& written, const ObjectId& live) {
  return written.kind == live.kind && written.name == live.name &&
         (written.ns.empty() || written.ns == live.ns);
}

void followHelmRelease(const Json& metadata, const ChartRelease& release, Departures& departures) {
  const std::string& owner = stringAt(metadata, "annotations", kHelmName);
  const std::string& ownerNamespace = stringAt(metadata, "annotations", kHelmNamespace);
  if (owner.empty()) return;
  const bool isTemplate = release.templates.contains(ObjectId::ofCrd(stringAt(metadata, "name")));
  if (owner == release.helmName &&
      (release.helmNamespace.empty() || ownerNamespace == release.helmNamespace)) {
    // Helm deletes one that has left its templates, even if it now comes from somewhere else.
    if (!isTemplate)
      departures.certain.push_back({metadata, release.file, "the CRD is dropped from " + release.id.text()});
  } else if (names(release.id, helmReleaseOf(metadata))) {
    departures.certain.push_back(
        {metadata, release.file,
         release.id.text() +
             " gets another Helm release name or namespace, so Flux uninstalls the old release first"});
  } else if (isTemplate) {
    departures.doubts.push_back(
        fmt::format("not examined: {} belongs to the Helm release {}/{}, and not to {}. Uninstalling that "
                    "release deletes the CRD",
                    stringAt(metadata, "name"), ownerNamespace, owner, release.id.text()));
  }
}

void followApplication(const Json& metadata, const ChartRelease& release, Departures& departures) {
  const bool isTracked = stringAt(metadata, "annotations", "argocd.argoproj.io/tracking-id")
                             .starts_with(release.id.name + ":") ||
                         stringAt(metadata, "labels", "argocd.argoproj.io/instance") == release.id.name;
  if (isTracked && !contains(release.crds, ObjectId::ofCrd(stringAt(metadata, "name")), &Manifest::id))
    departures.certain.push_back(
        {metadata, release.file, "the CRD is dropped from " + release.id.text(), false});
}

/// The source lacks the HelmRelease. It is being removed if a Kustomization of the source has applied it.
void followAbsentRelease(const Context& context, const Revision& revision, const ObjectId& id,
                         const std::vector<Json>& crds, Departures& departures) {
  ObjectId applier;
  try {
    if (const auto resource = context.discovery.findInAnyVersion({id.group, ""}, id.kind, context.stop)) {
      const auto live = context.reader.get(resource->path(id), context.stop, kube::View::Metadata);
      if (!live) return;
      applier = fluxOwnerOf(at(*live, "metadata"), "kustomize.toolkit.fluxcd.io", "Kustomization");
    }
  } catch (const kube::ApiError& error) {
    if (!error.lacksPermission()) throw;
  }
  const auto own = std::ranges::find_if(
      revision.releases, [&](const ChartRelease& release) { return names(release.id, applier); });
  if (own == revision.releases.end()) {
    departures.doubts.push_back(
        fmt::format("not examined: {} is not in the source. If this change removes it, Helm deletes its {}",
                    id.text(), countOf(crds.size(), "CRD")));
  } else if (own->whyNotExamined.empty()) {
    for (const Json& metadata : crds)
      departures.certain.push_back({metadata, own->file, id.text() + " has left the source"});
  }
}

}  // namespace

Departures findDepartures(const Context& context, const Revision& revision) {
  Departures departures;
  std::map<ObjectId, std::vector<Json>> ofAbsentReleases;
  const auto follow = [&](const Json& metadata) {
    for (const ChartRelease& release : revision.releases) {
      if (!release.whyNotExamined.empty()) continue;
      if (source::isHelmRelease(release.id)) followHelmRelease(metadata, release, departures);
      if (source::isApplication(release.id)) followApplication(metadata, release, departures);
    }
    const ObjectId owner = helmReleaseOf(metadata);
    const Json& annotations = at(metadata, "annotations");
    if (!owner.name.empty() && annotations.contains(kHelmName) &&
        stringAt(annotations, "helm.sh/resource-policy") != "keep" &&
        std::ranges::none_of(revision.releases,
                             [&](const ChartRelease& release) { return names(release.id, owner); }))
      ofAbsentReleases[owner].push_back(metadata);
  };
  const auto onPage = [&](const Json& items) {
    for (const Json& item : items) follow(at(item, "metadata"));
  };
  context.reader.list(kube::Resource::crds().path(), {.view = kube::View::Metadata}, onPage, context.stop);
  for (const auto& [id, crds] : ofAbsentReleases)
    followAbsentRelease(context, revision, id, crds, departures);
  return departures;
}

Outcome judgeDeparture(const Context& context, const Departure& departure) {
  const Json& metadata = departure.metadata;
  const std::string& leaves = departure.why;
  const Json& annotations = at(metadata, "annotations");
  if (!departure.byHelm
          ? stringAt(annotations, "argocd.argoproj.io/sync-options").find("Prune=false") != std::string::npos
          : stringAt(annotations, "helm.sh/resource-policy") == "keep")
    return Outcome::skipped(leaves + ", but the CRD is marked to stay by an annotation");
  const schema::Crd crd = schema::Crd::outline(
      context.reader.fetch(kube::Resource::crds().path("", stringAt(metadata, "name")), context.stop));
  if (crd.readableVersion().empty())
    return Outcome::held(leaves + ", so the CRD would be deleted with any objects that it has");
  safety::AffectedObjects objects;
  const auto onPage = [&](const Json& items) {
    for (const Json& item : items)
      objects.add({.object = item, .namesKept = context.policy.options.affected});
  };
  context.reader.list(kube::Resource::of(crd, crd.readableVersion()).path(), {.view = kube::View::Metadata},
                      onPage, context.stop);
  std::vector<Finding> findings = {{std::string(nameOf(Rule::CrdRemoved)), Severity::Breaking, "", "",
                                    leaves + ", which deletes the CRD",
                                    objects.empty() ? Impact::None : Impact::Harmful, objects.summary()}};
  safety::markAccepted(findings, crd.name, context.policy.options.accept);
  return safety::holdFor(findings, crd.name)
      .value_or(Outcome{.action = Action::Deleted, .message = leaves, .findings = findings});
}

}  // namespace crdsync::commands
