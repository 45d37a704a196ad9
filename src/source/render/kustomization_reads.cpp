#include "source/render/kustomization_reads.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/errors.h"
#include "core/input_limits.h"
#include "core/object.h"
#include "manifest/documents.h"
#include "source/paths.h"
#include "source/render/kustomize.h"

namespace crdsync::source {
namespace {

Json kustomizationIn(Tree& tree, const Node& folder) {
  for (const Node& child : tree.list(folder)) {
    const Node file = isKustomizationName(baseName(child.location)) ? tree.resolve(child.location) : Node();
    if (file.kind != NodeKind::File || tree.sizeOf(file) > limits::kFileBytes) continue;
    std::string content = tree.read(file);
    try {
      return manifest::readDocument(std::move(content), file.location);
    } catch (const Error&) {
      return nullptr;
    }
  }
  return nullptr;
}

std::vector<std::string> entriesOf(const Json& kustomization) {
  std::vector<std::string> entries;
  for (const char* field : {"resources", "bases", "components", "crds", "patchesStrategicMerge"})
    std::ranges::move(stringsOf(at(kustomization, field)), std::back_inserter(entries));
  for (const char* field : {"patches", "patchesJson6902", "replacements"}) {
    for (const Json& item : elementsOf(at(kustomization, field))) entries.push_back(stringAt(item, "path"));
  }
  for (const char* field : {"configMapGenerator", "secretGenerator"}) {
    for (const Json& generator : elementsOf(at(kustomization, field))) {
      for (const std::string& file : stringsOf(at(generator, "files")))
        entries.push_back(file.substr(file.find('=') + 1));
      std::ranges::move(stringsOf(at(generator, "envs")), std::back_inserter(entries));
    }
  }
  // An inline patch is no path.
  std::erase_if(entries, [](const std::string& entry) {
    return entry.empty() || entry.find('\n') != std::string::npos;
  });
  return entries;
}

/// kustomize matches keys in any letter case, and plugins' settings name files too. So anything unusual
/// counts.
bool hasOnlyKnownFields(const Json& kustomization) {
  static const std::set<std::string> top = {"apiVersion",
                                            "bases",
                                            "commonAnnotations",
                                            "commonLabels",
                                            "components",
                                            "configMapGenerator",
                                            "crds",
                                            "generatorOptions",
                                            "images",
                                            "kind",
                                            "labels",
                                            "metadata",
                                            "namePrefix",
                                            "nameSuffix",
                                            "namespace",
                                            "patches",
                                            "patchesJson6902",
                                            "patchesStrategicMerge",
                                            "replacements",
                                            "replicas",
                                            "resources",
                                            "secretGenerator",
                                            "sortOptions"};
  static const std::set<std::string> inner = {"behavior",  "envs",    "files", "literals", "name",
                                              "namespace", "options", "patch", "path",     "source",
                                              "target",    "targets", "type"};
  const auto hasOnly = [](const Json& object, const std::set<std::string>& known) {
    return object.is_object() && std::ranges::all_of(membersOf(object), [&](const auto& field) {
             return known.contains(field.first);
           });
  };
  return hasOnly(kustomization, top) &&
         std::ranges::all_of(std::array{"patches", "patchesJson6902", "replacements", "configMapGenerator",
                                        "secretGenerator"},
                             [&](const char* field) {
                               return std::ranges::all_of(
                                   elementsOf(at(kustomization, field)),
                                   [&](const Json& item) { return hasOnly(item, inner); });
                             });
}

}  // namespace

KustomizationReads readsOf(Tree& tree, const Node& folder, const std::string& boundary) {
  KustomizationReads reads;
  bool leavesAFolder = false;
  bool isAllKnown = true;
  for (std::vector<Node> open = {folder}; !open.empty();) {
    const Node current = open.back();
    open.pop_back();
    const Json kustomization = kustomizationIn(tree, current);
    reads.isComponent |=
        current.location == folder.location && stringAt(kustomization, "kind") == "Component";
    isAllKnown &= hasOnlyKnownFields(kustomization);
    for (const std::string& entry : entriesOf(kustomization)) {
      const Node node =
          entry.starts_with('/') ? Node() : tree.resolve(normalizedPath(joinPath(current.location, entry)));
      const bool isLocal = node.kind == NodeKind::File || node.kind == NodeKind::Folder;
      isAllKnown &= isLocal && isWithin(node.location, boundary);
      leavesAFolder |= node.kind == NodeKind::File && !isWithin(node.location, current.location);
      if (isLocal && reads.locations.insert(node.location).second && node.kind == NodeKind::Folder)
        open.push_back(node);
    }
  }
  reads.mayReadOutsideFolders = leavesAFolder && isAllKnown;
  return reads;
}

}  // namespace crdsync::source
