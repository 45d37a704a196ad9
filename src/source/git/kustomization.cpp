#include "source/git/kustomization.h"

#include <fmt/format.h>

#include "core/text.h"
#include "source/git/cache_folder.h"
#include "source/readers.h"
#include "source/render/kustomize.h"

namespace crdsync::source {
namespace {

void exportFile(const std::filesystem::path& path, const std::string& content) {
  try {
    writeFile(path, content);
  } catch (const Error& error) {
    throw RemoteError(fmt::format("can't write to the git cache: {}", error.what()), Retry::Soon);
  }
}

// Returns what it left out. That matters only if kustomize needs it, and then kustomize fails.
std::vector<std::string> exportInputs(GitTree& tree, const std::vector<Node>& inputs,
                                      const std::filesystem::path& top, const std::stop_token& stop) {
  std::vector<std::string> omissions;
  for (const Node& node : inputs) {
    throwIfStopped(stop);
    if (node.kind == NodeKind::Folder) {
      create_directories(top / node.location);
    } else if (node.kind == NodeKind::Submodule) {
      omissions.push_back(node.location + " is a git submodule, and crdsync doesn't fetch those");
    } else if (node.kind == NodeKind::File && tree.isLfsPointer(node)) {
      omissions.push_back(node.location + " is a Git LFS pointer, and crdsync doesn't fetch those");
    } else if (node.kind == NodeKind::File) {
      exportFile(top / node.location, tree.read(node));
    }
  }
  // Links come last and get the target that we resolved, so nothing is written or read through one that
  // escapes.
  for (const Node& node : inputs) {
    if (node.kind != NodeKind::Link) continue;
    const Node target = tree.resolve(node.location);
    const std::filesystem::path link = top / node.location;
    if (target.kind == NodeKind::Outside)
      omissions.push_back(node.location + " is a link that leaves the repository");
    if ((target.kind == NodeKind::File || target.kind == NodeKind::Folder) && !exists(symlink_status(link))) {
      create_directories(link.parent_path());
      create_symlink(top / target.location, link);
    }
  }
  return omissions;
}

// kustomize confines files to their kustomization's folder, but lets a base be any folder on the machine.
void refuseBasesOutside(const std::vector<Node>& inputs, const std::filesystem::path& top) {
  for (const Node& node : inputs) {
    if (node.kind != NodeKind::Outside) continue;
    std::error_code unreadable;
    if (is_directory((top / node.location).lexically_normal(), unreadable)) {
      throw Error(node.location + ": a kustomization names this folder, which is outside the repository");
    }
  }
}

}  // namespace

SourceFile renderFromGit(GitTree& tree, const Kustomization& kustomization, const std::string& cacheDir,
                         Duration timeout, const std::stop_token& stop) {
  const std::vector<Node> inputs = kustomizeInputs(tree, kustomization.node, stop);
  SizeBudget budget;
  for (const Node& node : inputs) {
    if (node.kind == NodeKind::File) budget.spend(node.location, tree.sizeOf(node));
  }
  const CacheFolder scratch(cacheDir);
  const std::filesystem::path top = scratch.path() / "tree";
  std::vector<std::string> omissions;
  try {
    omissions = exportInputs(tree, inputs, top, stop);
    refuseBasesOutside(inputs, top);
    return heldFile(kustomization.path, kustomization.displayPath,
                    runKustomize({top / kustomization.node.location, kustomization.displayPath, timeout,
                                  scratch.path(), kustomization.readsOutsideFolders},
                                 stop));
  } catch (const std::filesystem::filesystem_error& error) {
    throw RemoteError("can't write to the git cache: " + error.code().message(), Retry::Soon);
  } catch (const KustomizationRefused& error) {
    if (omissions.empty()) throw;
    throw Error(fmt::format("{} (not available to kustomize: {})", error.what(), listSome(omissions, 3)));
  }
}

}  // namespace crdsync::source
