#include <algorithm>
#include <deque>
#include <set>

#include "core/input_limits.h"
#include "core/text.h"
#include "source/paths.h"
#include "source/render/kustomize.h"

namespace crdsync::source {
namespace {

// Only an entry with ".." can leave the folder. Looking for those in the text needs no knowledge of
// kustomize's fields, and a false find merely adds an input.
std::vector<std::string> upwardEntries(const std::string& kustomization) {
  std::vector<std::string> entries;
  for (std::string line : split(kustomization, '\n')) {
    line = trim(line.substr(0, line.find(" #")));
    if (line.starts_with('#')) continue;
    std::ranges::replace_if(
        line,
        [](char character) { return std::string_view("\"'[]{}:").find(character) != std::string::npos; },
        ',');
    for (const std::string& piece : split(line, ',')) {
      std::string entry = trim(piece.starts_with("- ") ? piece.substr(2) : piece);
      if (const std::size_t named = entry.find("=.."); named != std::string::npos) entry.erase(0, named + 1);
      if (isWithin(cleanPath(entry), "..") && !entry.starts_with('/')) entries.push_back(entry);
    }
  }
  return entries;
}

std::vector<Node> basesOf(Tree& tree, const Node& kustomization) {
  const Node file = tree.resolve(kustomization.location);
  if (file.kind != NodeKind::File || tree.sizeOf(file) > limits::kFileBytes) return {};
  std::vector<Node> bases;
  for (const std::string& entry : upwardEntries(tree.read(file))) {
    const std::string location = normalizedPath(joinPath(parentOf(kustomization.location), entry));
    const Node base = tree.resolve(location);
    if (base.kind == NodeKind::Outside) {
      bases.push_back({NodeKind::Outside, location});
    } else if (base.kind != NodeKind::Missing && base.kind != NodeKind::Loop) {
      bases.push_back(base.location == location ? base : Node{NodeKind::Link, location});
    }
  }
  return bases;
}

}  // namespace

bool isKustomizationName(const std::string& name) {
  return name == "kustomization.yaml" || name == "kustomization.yml" || name == "Kustomization";
}

std::vector<Node> kustomizeInputs(Tree& tree, const Node& folder, const std::stop_token& stop) {
  std::deque<Node> inputs;  // Growing it keeps references valid.
  std::set<std::string> seen;
  const auto add = [&](const Node& node) {
    if (baseName(node.location) != ".git" && seen.insert(node.location).second) inputs.push_back(node);
  };
  add(folder);
  std::size_t next = 0;
  while (next < inputs.size()) {
    throwIfStopped(stop);
    const Node& node = inputs[next++];
    if (inputs.size() > limits::kObjects) {
      throw Error("the kustomization's folders hold more than the limit of " +
                  countOf(limits::kObjects, "file"));
    }
    if (node.kind == NodeKind::Folder) std::ranges::for_each(tree.list(node), add);
    if (node.kind == NodeKind::Link) {
      if (const Node target = tree.resolve(node.location); target.kind == NodeKind::File ||
                                                           target.kind == NodeKind::Folder ||
                                                           target.kind == NodeKind::Submodule) {
        add(target);
      }
    }
    if (isKustomizationName(baseName(node.location))) std::ranges::for_each(basesOf(tree, node), add);
  }
  return {inputs.begin(), inputs.end()};
}

}  // namespace crdsync::source
