#pragma once

#include <vector>

#include "manifest/manifest.h"
#include "source/render/chart_archives.h"
#include "source/render/chart_crds.h"

namespace crdsync::source {

/// How Flux or Argo CD would render one chart. Working that out does no I/O.
struct ReleasePlan {
  /// What becomes of the files in the chart's `crds` folders. Templates are always applied.
  enum class CrdFolders { Applied, OnlyCreated, Skipped };

  ChartAddress chart;
  ChartRun run;
  CrdFolders crdFolders = CrdFolders::Applied;
};

bool isHelmRelease(const ObjectId& id);
bool isFluxKustomization(const ObjectId& id);
bool isApplication(const ObjectId& id);
/// The ConfigMaps and Secrets that a HelmRelease takes values from.
std::vector<ObjectId> valueHoldersOf(const Manifest& release);
/// Whether a change of such an object may change the CRDs that Flux or Argo CD applies.
bool choosesCrds(const ObjectId& id);

// These throw Error with the reason why the source does not show what would be rendered.

/// Returns if the Flux Kustomization applies its path of this very repository, with nothing changed that
/// bears on CRDs.
void requirePlainKustomization(const Manifest& kustomization, const std::vector<ManifestPtr>& others);
/// `others` are the objects that it may refer to.
ReleasePlan planHelmRelease(const Manifest& release, const std::vector<ManifestPtr>& others);
/// `source` is one of the sources of `application` that name a chart.
ReleasePlan planApplication(const Json& application, const Json& source);

}  // namespace crdsync::source
