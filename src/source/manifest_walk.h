#pragma once

#include <deque>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "source/exclusions.h"
#include "source/tree.h"

namespace crdsync::source {

/// Adds up sizes, and throws Error past the limit for a file or for the source.
class SizeBudget {
 public:
  void spend(const std::string& name, std::size_t bytes);

 private:
  std::size_t spent_ = 0;
};

/// A node, and the way by which it was reached.
struct Found {
  Node node;
  std::string path;
  std::string displayPath;
};

/// A folder to render with kustomize. The paths are those of its file; the node is the folder.
struct Kustomization : Found {
  bool readsOutsideFolders = false;
};

/// What one root of a source holds: plain manifests and kustomizations, or else a chart.
struct Contents {
  std::vector<Found> manifests;
  std::vector<Kustomization> kustomizations;
  std::optional<Found> chart;  ///< The paths are those of its Chart.yaml; the node is its folder.
};

/// Why a node that is neither a file nor a folder can't be read.
std::string whyUnusable(const Node& node);
/// Whether a link of this name may be broken, since it can't have stood for manifests.
bool namesAnUnrelatedFile(const std::string& name);

/// Decides which files of a tree are manifests. A file comes up once, however many roots and links lead to
/// it.
class ManifestWalk {
 public:
  /// `rootFlag` is the flag that names a root, for advice in messages.
  ManifestWalk(Tree& tree, const Exclusions& exclusions, std::string rootFlag, std::stop_token stop);

  /// Reads no content but that of kustomization files. Those may list files anywhere within the location
  /// `boundary`. Throws Error rather than leave a gap.
  Contents collect(const Found& root, const std::string& boundary);
  SizeBudget& budget() { return budget_; }

 private:
  struct Step {
    Found found;
    std::string
        refusal;  ///< Set inside a chart or a hidden kustomization, whose files are no plain manifests.
  };

  void visitFolder(Step folder);
  void visit(const Step& step);
  void follow(Step link);
  /// Leaves out the files and the bases that a kustomization takes in.
  Contents withoutWhatIsRendered(const std::string& boundary);
  void take(const Step& file);

  Tree& tree_;
  const Exclusions& exclusions_;
  std::string rootFlag_;
  std::stop_token stop_;
  SizeBudget budget_;
  std::set<std::string> seen_;
  std::deque<Step> links_;
  std::vector<Found> manifests_;
  std::vector<Found> kustomizations_;
};

/// The files with a manifest's name that the exclusions hide under `root`. It follows no link to a folder,
/// and passes over what can't be listed or is too large, since that may be why it is hidden.
std::vector<Found> hiddenManifests(Tree& tree, const Exclusions& exclusions, const Found& root,
                                   const std::stop_token& stop);

}  // namespace crdsync::source
