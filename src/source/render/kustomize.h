#pragma once

#include <filesystem>
#include <stop_token>
#include <string>
#include <vector>

#include "core/clock.h"
#include "core/errors.h"
#include "source/tree.h"

namespace crdsync::source {

bool isKustomizationName(const std::string& name);

/// All that kustomize might open to render `folder`: what it holds, and what links and "../" entries lead to.
/// An entry that leads out of the tree is an Outside node, with the location that it names.
std::vector<Node> kustomizeInputs(Tree& tree, const Node& folder, const std::stop_token& stop);

/// kustomize failed on the files, and would fail on them again.
class KustomizationRefused : public Error {
 public:
  using Error::Error;
};

struct KustomizeRun {
  std::filesystem::path folder;
  std::string displayPath;
  Duration timeout{};
  std::filesystem::path scratch;     ///< Where it may clone remote bases. Empty means the temporary folder.
  bool readsOutsideFolders = false;  ///< Only once each such file is known to lie within the source.
};

/// Returns the rendered YAML. Throws KustomizationRefused, Cancelled, or RemoteError if another try may work.
std::string runKustomize(const KustomizeRun& run, const std::stop_token& stop);

}  // namespace crdsync::source
