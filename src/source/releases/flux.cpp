#include <fmt/format.h>
#include <re2/re2.h>
#include <algorithm>
#include <string>
#include <vector>

#include "core/encoding.h"
#include "core/text.h"
#include "source/releases/release_plan.h"

namespace crdsync::source {
namespace {

constexpr const char* kSourceGroup = "source.toolkit.fluxcd.io";

/// Overlays may each have their own, so the one from the release's own file comes first.
Json referent(const Manifest& release, const std::vector<ManifestPtr>& others, const std::string& group,
              const Json& reference) {
  const ObjectId id{group, stringAt(reference, "kind"),
                    reference.contains("namespace") ? stringAt(reference, "namespace") : release.id.ns,
                    stringAt(reference, "name")};
  const Manifest* found = nullptr;
  for (const ManifestPtr& other : others) {
    if (other->id == id && (found == nullptr || other->file == release.file)) found = other.get();
  }
  if (found == nullptr) throw Error(id.text() + " is not in the source");
  return found->body();
}

ChartAddress chartOf(const Manifest& release, const Json& spec, const std::vector<ManifestPtr>& others) {
  const Json& chart = at(spec, "chart", "spec");
  const Json& reference = spec.contains("chartRef") ? at(spec, "chartRef") : at(chart, "sourceRef");
  const std::string& kind = stringAt(reference, "kind");
  if (kind != "HelmRepository" && kind != "OCIRepository")
    throw Error("its chart comes from a " + kind + ", which crdsync does not fetch");
  const Json origin = at(referent(release, others, kSourceGroup, reference), "spec");
  if (kind == "HelmRepository") {
    if (!at(chart, "valuesFiles").empty()) throw Error("it has valuesFiles, which crdsync does not evaluate");
    const Json& version = at(chart, "version");
    return {stringAt(origin, "url"), stringAt(chart, "chart"),
            version.is_number() ? version.dump() : asString(version)};
  }
  const Json& ref = at(origin, "ref");
  if (ref.contains("digest") || ref.contains("semverFilter") || ref.empty())
    throw Error("its OCIRepository names neither a tag nor a plain range");
  return ChartAddress::parse(stringAt(origin, "url"),
                             stringAt(ref, ref.contains("semver") ? "semver" : "tag"));
}

void addValuesFrom(ChartRun& run, const Manifest& release, const std::vector<ManifestPtr>& others,
                   const Json& reference) {
  // Even an optional one may be in the cluster, and so decide which CRDs there are.
  const Json holder = referent(release, others, "", reference);
  if (holder.contains("sops")) throw Error("its values are encrypted");
  const Json& stored =
      at(holder, "data", reference.contains("valuesKey") ? stringAt(reference, "valuesKey") : "values.yaml");
  if (!stored.is_string())
    throw Error(stringAt(reference, "name") + " does not have the key that valuesFrom reads");
  std::string content =
      stringAt(reference, "kind") == "Secret" ? fromBase64(asString(stored)).value_or("") : asString(stored);
  if (reference.contains("targetPath")) {
    // Flux reads it as --set would, unless it is quoted.
    const std::string& path = stringAt(reference, "targetPath");
    std::string quoted;
    if (RE2::FullMatch(content, R"((?i)true|false|null|-?\d+)"))
      return run.set.push_back(path + "=" + content);
    run.setLiteral[path] = RE2::FullMatch(content, R"re((?s)["'](.*)["'])re", &quoted) ? quoted : content;
  } else {
    run.values.push_back(std::move(content));
  }
}

ReleasePlan::CrdFolders crdFoldersOf(const Json& spec) {
  const std::string& onUpgrade = stringAt(spec, "upgrade", "crds");
  if (onUpgrade == "CreateReplace") return ReleasePlan::CrdFolders::Applied;
  const bool skipsOnInstall =
      stringAt(spec, "install", "crds") == "Skip" || isTrueAt(spec, "install", "skipCRDs");
  return skipsOnInstall && onUpgrade != "Create" ? ReleasePlan::CrdFolders::Skipped
                                                 : ReleasePlan::CrdFolders::OnlyCreated;
}

}  // namespace

bool isHelmRelease(const ObjectId& id) {
  return id.group == "helm.toolkit.fluxcd.io" && id.kind == "HelmRelease";
}

bool isFluxKustomization(const ObjectId& id) {
  return id.group == "kustomize.toolkit.fluxcd.io" && id.kind == "Kustomization";
}

std::vector<ObjectId> valueHoldersOf(const Manifest& release) {
  std::vector<ObjectId> holders;
  const Json body = release.body();
  for (const Json& reference : at(body, "spec", "valuesFrom"))
    holders.push_back({"", stringAt(reference, "kind"), release.id.ns, stringAt(reference, "name")});
  return holders;
}

bool choosesCrds(const ObjectId& id) {
  return isHelmRelease(id) || isFluxKustomization(id) || isApplication(id) || id.group == kSourceGroup;
}

void requirePlainKustomization(const Manifest& kustomization, const std::vector<ManifestPtr>& others) {
  const Json spec = at(kustomization.body(), "spec");
  const std::string& kind = stringAt(spec, "sourceRef", "kind");
  const std::string& name = stringAt(spec, "sourceRef", "name");
  // A repository defines itself only under the name that Flux's bootstrap gives it.
  const bool isDefinedHere = std::ranges::any_of(
      others, [&](const ManifestPtr& other) { return other->id.kind == kind && other->id.name == name; });
  if (kind != "GitRepository" || (isDefinedHere && name != "flux-system"))
    throw Error(fmt::format("it applies the {} {}, which is another source", kind, name));
  for (const char* field : {"components", "namePrefix", "nameSuffix", "kubeConfig"}) {
    if (spec.contains(field))
      throw Error(std::string("it has ") + field + ", which crdsync does not evaluate");
  }
  for (const Json& patch : at(spec, "patches")) {
    const std::string& target = stringAt(patch, "target", "kind");
    const bool mayBeAnyKind = patch.contains("target") && !RE2::FullMatch(target, R"(\w+)");
    if (mayBeAnyKind ||
        RE2::PartialMatch(patch.contains("target") ? target : stringAt(patch, "patch"),
                          "HelmRe|Repository|Kustomization|CustomResourceDefinition|ConfigMap|Secret"))
      throw Error("its patches may change a release or a CRD");
  }
}

ReleasePlan planHelmRelease(const Manifest& release, const std::vector<ManifestPtr>& others) {
  const Json spec = at(release.body(), "spec");
  if (!at(spec, "postRenderers").empty())
    throw Error("it has postRenderers, which crdsync does not evaluate");
  if (spec.contains("kubeConfig")) throw Error("it installs into another cluster");
  const std::string& target = stringAt(spec, "targetNamespace");
  ReleasePlan plan{
      chartOf(release, spec, others),
      {.release = spec.contains("releaseName") ? stringAt(spec, "releaseName")
                                               : (target.empty() ? "" : target + "-") + release.id.name,
       .ns = target.empty() ? release.id.ns : target,
       .isUpgrade = true},
      crdFoldersOf(spec)};
  for (const Json& reference : elementsOf(at(spec, "valuesFrom")))
    addValuesFrom(plan.run, release, others, reference);
  if (at(spec, "values").is_object()) plan.run.values.push_back(toJsonText(at(spec, "values")));
  return plan;
}

}  // namespace crdsync::source
