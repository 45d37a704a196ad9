#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "core/snapshot.h"
#include "source/render/chart_crds.h"
#include "source/render/chart_folder.h"
#include "source/render/rendering.h"

namespace crdsync::source {

/// Turns the charts of a source into files of CRDs, and renders each again only when something about it has
/// changed. Its calls throw RemoteError if another try may work, and otherwise Error.
class ChartRenderer {
 public:
  ChartRenderer(Rendering rendering, const std::string& cacheDir)
      : rendering_(std::move(rendering)), helm_(cacheDir, rendering_.timeout) {}

  /// The paths of `chart` are those of its Chart.yaml, and its node is the folder.
  SourceFile renderFolder(Tree& tree, const Found& chart, const std::stop_token& stop);
  /// Also returns the version that it found.
  std::pair<SourceFile, std::string> renderArchive(const ChartAddress& address, const std::stop_token& stop);

 private:
  struct Outcome {
    std::string inputs;
    std::optional<SourceFile> file;
    std::string error;
  };

  ChartRun runOf(const std::string& title, const std::string& name, const std::stop_token& stop) const;
  /// Calls `render` unless the run and the chart's `digest` are as they were the last time.
  SourceFile remembering(const ChartRun& run, const std::string& digest, const std::string& path,
                         const std::function<std::vector<ChartCrd>()>& render);

  Rendering rendering_;
  Helm helm_;
  ChartArchives archives_{helm_};
  std::map<std::string, Outcome> outcomes_;  ///< By title.
};

}  // namespace crdsync::source
