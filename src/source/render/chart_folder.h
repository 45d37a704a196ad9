#pragma once

#include <map>
#include <stop_token>
#include <string>

#include "source/manifest_walk.h"
#include "source/render/chart_archives.h"

namespace crdsync::source {

/// The files of a chart in a folder, by their path within it.
using ChartFiles = std::map<std::string, std::string>;

/// With the folders of its file:// dependencies under charts/. Throws Error.
ChartFiles readChartFolder(Tree& tree, const Found& chart, const std::stop_token& stop);

/// Writes the chart into `folder`, with each dependency that it does not bring along, in the version that its
/// lock file names. Returns "NAME-VERSION" of those dependencies, by the name under which the chart uses
/// each. Throws RemoteError if one can't be fetched, and Error if the chart is at fault.
std::map<std::string, std::string> assembleChart(ChartFiles files, const std::string& title,
                                                 const std::filesystem::path& folder, Helm& helm,
                                                 ChartArchives& archives, const std::stop_token& stop);

}  // namespace crdsync::source
