#include "source/releases/expansion.h"

#include <fmt/format.h>

#include <re2/re2.h>
#include <algorithm>
#include <set>
#include <string>

#include "core/keys.h"
#include "core/log.h"
#include "core/text.h"
#include "manifest/objects.h"
#include "source/paths.h"
#include "source/releases/release_plan.h"

namespace crdsync::source {
namespace {

class Expander {
 public:
  Expander(const std::vector<ManifestPtr>& objects, const Snapshot& snapshot, const Rendering& rendering,
           std::stop_token stop)
      : objects_(objects),
        snapshot_(snapshot),
        rendering_(rendering),
        stop_(std::move(stop)),
        helm_("", rendering.timeout) {}

  ChartRelease expand(const Manifest& object) {
    ChartRelease release{object.id, object.file};
    try {
      const Json body = object.body();
      if (isFluxKustomization(object.id)) {
        requirePlainKustomization(object, objects_);
        requireInSource(stringAt(body, "spec", "path"));
      } else if (isHelmRelease(object.id)) {
        ReleasePlan plan = planHelmRelease(object, objects_);
        release.helmName = plan.run.release;
        release.helmNamespace = plan.run.ns;
        release.storageNamespace = stringAt(body, "spec", "storageNamespace");
        render(std::move(plan), release);
      } else {
        expandApplication(body, release);
      }
    } catch (const Error& error) {
      throwIfStopped(stop_);
      release.crds.clear();
      release.whyNotExamined = error.what();
    }
    return release;
  }

 private:
  void expandApplication(const Json& application, ChartRelease& release) {
    if (release.id.kind != "Application") throw Error("only Argo CD knows which Applications it generates");
    const Json& spec = at(application, "spec");
    const Json& destination = at(spec, "destination");
    if (const std::string cluster = stringAt(destination, "server") + stringAt(destination, "name");
        !cluster.empty() && cluster != "in-cluster" && !cluster.starts_with("https://kubernetes.default.svc"))
      release.whyNotExamined =
          "it installs into " + withoutCredentials(cluster) + ", which may not be this cluster";
    for (const Json& source :
         at(spec, "sources").empty() ? Json::array({at(spec, "source")}) : at(spec, "sources")) {
      if (source.contains("chart")) {
        render(planApplication(application, source), release);
      } else if (!source.contains("ref") || source.contains("path")) {
        throw Error(fmt::format("it applies {} of {}, which is not a packaged chart",
                                stringAt(source, "path"), withoutCredentials(stringAt(source, "repoURL"))));
      }
    }
  }

  void requireInSource(const std::string& path) const {
    const std::string folder = "/" + cleanPath(path) + "/";
    const auto liesThere = [&](const SourceFile& file) {
      const std::size_t found = ("/" + file.displayPath).find(folder);
      // Only in git is it known where the repository starts.
      return found == 0 || (found != std::string::npos && snapshot_.revision.empty());
    };
    if (folder != "//" && std::ranges::none_of(snapshot_.files, liesThere))
      throw Error("it applies " + path +
                  ", which is not in the source, or is there only as the base of another kustomization");
  }

  /// Flux substitutes them later. As written they count as true, so this tries them as false.
  bool dependsOnVariables(ChartRun run, const std::vector<ChartCrd>& crds) {
    int variables = 0;
    for (std::string& values : run.values)
      variables +=
          RE2::GlobalReplace(&values, R"re((?m)(:\s*)["']?\$\{[^}]*\}["']?($|[,}\s]))re", R"(\1 false\2)");
    try {
      return variables > 0 && asDocuments(crdsOfChart(helm_, run, stop_)) != asDocuments(crds);
    } catch (const Error&) {
      throwIfStopped(stop_);
      return true;
    }
  }

  void render(ReleasePlan plan, ChartRelease& release) {
    if ((plan.chart.repository + plan.chart.name + plan.chart.version).find("${") != std::string::npos)
      throw Error("its chart depends on a variable");
    plan.run.title = plan.chart.text();
    plan.run.server = rendering_.serverVersion(stop_);
    if (plan.run.ns.empty()) plan.run.ns = rendering_.ns;
    plan.run.chart = archives_.fetch(plan.chart, stop_).file;
    std::vector<ChartCrd> crds = crdsOfChart(helm_, plan.run, stop_);
    if (dependsOnVariables(plan.run, crds))
      release.whyNotExamined = "its CRDs may depend on a variable in its values";
    release.templates.merge(crds.empty() ? std::set<ObjectId>() : templatedCrdsOf(helm_, plan.run, stop_));
    const auto isAFile = [&](const ChartCrd& one) {
      return !release.templates.contains(ObjectId::ofCrd(stringAt(one.crd, "metadata", "name")));
    };
    if (plan.crdFolders == ReleasePlan::CrdFolders::Skipped) std::erase_if(crds, isAFile);
    for (ChartCrd& one : crds) {
      if (isAFile(one) && plan.crdFolders == ReleasePlan::CrdFolders::OnlyCreated)
        one.crd["metadata"]["annotations"][keys::kApply] = "if-absent";
    }
    const std::string title = fmt::format("{} ({})", release.file, plan.run.title);
    std::ranges::move(manifest::readManifests(asDocuments(crds), release.file, title),
                      std::back_inserter(release.crds));
  }

  const std::vector<ManifestPtr>& objects_;
  const Snapshot& snapshot_;
  const Rendering& rendering_;
  std::stop_token stop_;
  Helm helm_;
  ChartArchives archives_{helm_};
};

}  // namespace

bool bearsOnReleases(const ObjectId& kind) {
  return choosesCrds(kind) || kind.isCore("ConfigMap") || kind.isCore("Secret");
}

std::vector<ChartRelease> expandReleases(const std::vector<ManifestPtr>& objects, const Snapshot& snapshot,
                                         const Rendering& rendering, const std::stop_token& stop) {
  Expander expander(objects, snapshot, rendering, stop);
  std::vector<ChartRelease> releases;
  log::Progress progress("rendering charts");
  for (const ManifestPtr& object : objects) {
    if (!isHelmRelease(object->id) && !isApplication(object->id) && !isFluxKustomization(object->id))
      continue;
    releases.push_back(expander.expand(*object));
    progress.advance();
  }
  return releases;
}

std::vector<ManifestPtr> withCrdsOfReleases(const Revision& revision) {
  std::vector<ManifestPtr> manifests = revision.manifests;
  // What is only created if absent yields to whatever else defines it.
  for (const bool ifAbsent : {false, true}) {
    for (const ChartRelease& release : revision.releases) {
      for (const ManifestPtr& crd : release.crds) {
        if (crd->ifAbsent == ifAbsent && !(ifAbsent && contains(manifests, crd->id, &Manifest::id)))
          manifests.push_back(crd);
      }
    }
  }
  dropRepeats(manifests);
  return manifests;
}

}  // namespace crdsync::source
