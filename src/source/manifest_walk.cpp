#include "source/manifest_walk.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>

#include "core/errors.h"
#include "core/files.h"
#include "core/input_limits.h"
#include "core/log.h"
#include "core/text.h"
#include "source/paths.h"
#include "source/render/kustomization_reads.h"
#include "source/render/kustomize.h"

namespace crdsync::source {
namespace {

constexpr const char* kChartFile = "Chart.yaml";

bool isChartName(const std::string& name) { return name == kChartFile; }

std::string extensionOf(const std::string& name) {
  return lowercase(std::filesystem::path(name).extension().string());
}

bool isManifestName(const std::string& name) {
  const std::string extension = extensionOf(name);
  return extension == ".yaml" || extension == ".yml" || extension == ".json" || isKustomizationName(name);
}

std::optional<std::string> fileNamed(const std::vector<Node>& children, bool (*matches)(const std::string&)) {
  for (const Node& child : children) {
    if (child.kind != NodeKind::Folder && matches(baseName(child.location))) return baseName(child.location);
  }
  return std::nullopt;
}

Found childOf(const Found& folder, const Node& node, const std::string& name) {
  return {node, joinPath(folder.path, name), joinPath(folder.displayPath, name)};
}

std::string shownFolder(const Found& folder) { return folder.displayPath.empty() ? "." : folder.displayPath; }

[[noreturn]] void refuseEntry(const Found& found) {
  throw Error(fmt::format("{}: {}; to go without it, pass --exclude {}", found.displayPath,
                          whyUnusable(found.node), shellQuote(found.path)));
}

}  // namespace

// Only the name can tell whether a broken link stood for manifests. "v1.2" and "conf.d" may be folders.
bool namesAnUnrelatedFile(const std::string& name) {
  static const std::set<std::string> usualFiles = {"CODEOWNERS", "COPYING", "Dockerfile", "LICENSE",
                                                   "Makefile",   "NOTICE",  "OWNERS",     "README"};
  const std::string extension = extensionOf(name);
  const auto isLetter = [](unsigned char character) { return std::isalpha(character) != 0; };
  return usualFiles.contains(name) || (!isManifestName(name) && extension.size() > 2 &&
                                       std::all_of(extension.begin() + 1, extension.end(), isLetter));
}

std::string whyUnusable(const Node& node) {
  switch (node.kind) {
    case NodeKind::Submodule:
      return fmt::format("{} is a git submodule, and crdsync doesn't fetch those", node.location);
    case NodeKind::Outside:
      return "the link leaves the repository";
    case NodeKind::Loop:
      return "the link leads in a loop";
    case NodeKind::Special:
      return "not a regular file";
    default:
      return "the link leads nowhere";
  }
}

void SizeBudget::spend(const std::string& name, std::size_t bytes) {
  if (bytes > limits::kFileBytes) throwFileTooLarge(name);
  spent_ += bytes;
  if (spent_ > limits::kSourceBytes) {
    throw Error(fmt::format("{}: takes the source past its limit of {} MiB in all", name,
                            limits::kSourceBytes / limits::kMiB));
  }
}

ManifestWalk::ManifestWalk(Tree& tree, const Exclusions& exclusions, std::string rootFlag,
                           std::stop_token stop)
    : tree_(tree), exclusions_(exclusions), rootFlag_(std::move(rootFlag)), stop_(std::move(stop)) {}

Contents ManifestWalk::collect(const Found& root, const std::string& boundary) {
  if (root.node.kind == NodeKind::Missing) throw Error(root.displayPath + ": no such file or folder");
  if (root.node.kind == NodeKind::File) {
    take({root});
  } else if (root.node.kind != NodeKind::Folder) {
    throw Error(fmt::format("{}: {}", root.displayPath, whyUnusable(root.node)));
  } else if (const auto children = tree_.list(root.node);
             fileNamed(children, isChartName) && !fileNamed(children, isKustomizationName)) {
    if (!seen_.insert(root.node.location).second) return {};
    return {.chart = childOf(root, root.node, kChartFile)};
  } else {
    visitFolder({root});
  }
  // Links come last, so that a file that is also reached directly goes by its own name.
  for (; !links_.empty(); links_.pop_front()) follow(links_.front());
  std::ranges::sort(manifests_, {}, &Found::path);
  return withoutWhatIsRendered(boundary);
}

Contents ManifestWalk::withoutWhatIsRendered(const std::string& boundary) {
  Contents contents{std::exchange(manifests_, {})};
  std::map<std::string, KustomizationReads> reads;
  for (const Found& found : kustomizations_)
    reads[found.node.location] = readsOf(tree_, found.node, boundary);
  const auto isTakenIn = [&](const Found& found) {
    const std::string& location = found.node.location;
    // Bases that form a cycle stay, for kustomize to refuse.
    return std::ranges::any_of(reads, [&](const auto& other) {
      return other.second.locations.contains(location) &&
             !(reads.contains(location) && reads.at(location).locations.contains(other.first));
    });
  };
  std::erase_if(contents.manifests, isTakenIn);
  for (const Found& found : std::exchange(kustomizations_, {})) {
    const KustomizationReads& own = reads.at(found.node.location);
    const bool isAlone = reads.size() == 1 && contents.manifests.empty();
    if (!isTakenIn(found) && (!own.isComponent || isAlone))
      contents.kustomizations.push_back({found, own.mayReadOutsideFolders});
  }
  return contents;
}

void ManifestWalk::visitFolder(Step folder) {
  throwIfStopped(stop_);
  const Found& found = folder.found;
  if (!seen_.insert(found.node.location).second) return;
  if (split(found.path, '/').size() > limits::kNestingDepth) {
    throw Error(
        fmt::format("{}: past the limit of {} nested folders", found.displayPath, limits::kNestingDepth));
  }
  const std::vector<Node> children = tree_.list(found.node);
  const std::string orExclude = found.path.empty() ? "" : ", or pass --exclude " + shellQuote(found.path);
  if (const auto name = fileNamed(children, isKustomizationName); name && folder.refusal.empty()) {
    if (!exclusions_.hides(joinPath(found.path, *name)))
      return kustomizations_.push_back(childOf(found, found.node, *name));
    folder.refusal = fmt::format(
        "{} holds a kustomization, whose files can't be applied as plain manifests: do not exclude its "
        "kustomization file{}",
        shownFolder(found), orExclude);
  }
  if (folder.refusal.empty() && fileNamed(children, isChartName))
    folder.refusal = fmt::format("{} is a Helm chart: to take its CRDs, point {} at it{}", shownFolder(found),
                                 rootFlag_, orExclude);
  for (const Node& child : children) {
    const std::string name = baseName(child.location);
    if (!name.starts_with('.')) visit({childOf(found, child, name), folder.refusal});
  }
}

void ManifestWalk::visit(const Step& step) {
  const Found& found = step.found;
  const NodeKind kind = found.node.kind;
  const std::string name = baseName(found.path);
  const bool isFile = kind == NodeKind::File || kind == NodeKind::Special;
  if (isFile && !isManifestName(name)) return;
  if (exclusions_.hides(found.path, !isFile && kind != NodeKind::Link)) return;
  if (kind == NodeKind::File) {
    take(step);
  } else if (kind == NodeKind::Folder) {
    visitFolder(step);
  } else if (kind == NodeKind::Link) {
    links_.push_back(step);
  } else if (kind == NodeKind::Submodule || !namesAnUnrelatedFile(name)) {
    refuseEntry(found);
  }
}

void ManifestWalk::follow(Step link) {
  throwIfStopped(stop_);
  Node target = tree_.resolve(link.found.node.location);
  if (target.kind == NodeKind::Folder && isWithin(link.found.node.location, target.location)) {
    target.kind = NodeKind::Loop;
  }
  link.found.node = std::move(target);
  visit(link);
}

void ManifestWalk::take(const Step& file) {
  throwIfStopped(stop_);
  if (exclusions_.hides(file.found.path)) return;
  if (!file.refusal.empty()) throw Error(file.refusal);
  if (!seen_.insert(file.found.node.location).second) return;
  budget_.spend(file.found.displayPath, tree_.sizeOf(file.found.node));
  manifests_.push_back(file.found);
}

std::vector<Found> hiddenManifests(Tree& tree, const Exclusions& exclusions, const Found& root,
                                   const std::stop_token& stop) {
  std::vector<Found> hidden;
  if (exclusions.empty()) return hidden;
  SizeBudget budget;
  for (std::deque<Found> open = {root}; !open.empty(); open.pop_front()) {
    throwIfStopped(stop);
    Found& found = open.front();
    try {
      if (found.node.kind == NodeKind::Link) {
        if (Node target = tree.resolve(found.node.location); target.kind == NodeKind::File)
          found.node = std::move(target);
      }
      if (found.node.kind == NodeKind::Folder && split(found.path, '/').size() <= limits::kNestingDepth) {
        for (const Node& child : tree.list(found.node)) {
          const std::string name = baseName(child.location);
          if (!name.starts_with('.')) open.push_back(childOf(found, child, name));
        }
      } else if (found.node.kind == NodeKind::File && isManifestName(found.path) &&
                 exclusions.hides(found.path)) {
        budget.spend(found.displayPath, tree.sizeOf(found.node));
        hidden.push_back(found);
      }
    } catch (const Error& error) {
      log::debug("in an excluded file: {}", error.what());
    }
  }
  return hidden;
}

}  // namespace crdsync::source
