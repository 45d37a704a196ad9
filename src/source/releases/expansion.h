#pragma once

#include <stop_token>
#include <vector>

#include "core/snapshot.h"
#include "manifest/manifest.h"
#include "source/render/rendering.h"

namespace crdsync::source {

/// Whether expanding needs the objects of this kind.
bool bearsOnReleases(const ObjectId& kind);

/// Renders the chart of each HelmRelease and Application among `objects`. One that can't be rendered says
/// why, and so does whatever applies a folder that is not part of `snapshot`. Throws Cancelled.
std::vector<ChartRelease> expandReleases(const std::vector<ManifestPtr>& objects, const Snapshot& snapshot,
                                         const Rendering& rendering, const std::stop_token& stop);

/// The revision's manifests together with the CRDs of its releases. Throws Error if two of them clash.
std::vector<ManifestPtr> withCrdsOfReleases(const Revision& revision);

}  // namespace crdsync::source
