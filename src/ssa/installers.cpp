#include "ssa/installers.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "core/keys.h"
#include "core/object.h"
#include "core/text.h"

namespace crdsync::ssa {
namespace {

struct Mark {
  const char* map;
  const char* key;
  const char* value;
};

constexpr Mark kHelmMark{"annotations", "helm.sh/resource-policy", "keep"};
constexpr Mark kFluxMark{"annotations", "kustomize.toolkit.fluxcd.io/prune", "disabled"};
constexpr Mark kKappMark{"annotations", "kapp.k14s.io/delete-strategy", "orphan"};
constexpr std::array kMarks = {
    kHelmMark,
    kFluxMark,
    Mark{"labels", kFluxMark.key, kFluxMark.value},
    kKappMark,
    Mark{"annotations", "cli-utils.sigs.k8s.io/on-remove", "keep"},
    Mark{"annotations", "client.lifecycle.config.k8s.io/deletion", "detach"},
    Mark{"annotations", "resources.gardener.cloud/keep-object", "true"},
    Mark{"labels", keys::kGardenerProtected, "true"},
};

// Argo CD's marks share one annotation with its other options.
constexpr const char* kArgoOptions = "argocd.argoproj.io/sync-options";
constexpr std::array kArgoMarks = {"Prune=false", "Delete=false", "Prune=confirm", "Delete=confirm"};

void addMark(Json& object, const Mark& mark) {
  if (at(object, "metadata", mark.map, mark.key).is_null())
    object["metadata"][mark.map][mark.key] = mark.value;
}

std::vector<std::string> argoOptionsOf(const Json& object) {
  std::vector<std::string> options;
  for (const std::string& option : split(stringAt(object, "metadata", "annotations", kArgoOptions), ',')) {
    if (!trim(option).empty()) options.push_back(trim(option));
  }
  return options;
}

void addArgoMark(Json& object, const std::string& mark) {
  std::vector<std::string> options = argoOptionsOf(object);
  const std::string name = mark.substr(0, mark.find('=') + 1);
  if (std::ranges::any_of(options, [&](const std::string& option) { return option.starts_with(name); }))
    return;
  options.push_back(mark);
  object["metadata"]["annotations"][kArgoOptions] = join(options, ",");
}

}  // namespace

bool isArgoCdManager(const std::string& manager) {
  return manager == "argocd-controller" || manager == "argocd-application-controller";
}

bool isGitOpsManager(const std::string& manager) {
  return manager == "kustomize-controller" || manager == "helm-controller" || isArgoCdManager(manager);
}

void keepDeletionMarks(Json& object, const Json& live) {
  for (const Mark& mark : kMarks) {
    const std::string& value = stringAt(live, "metadata", mark.map, mark.key);
    if (lowercase(trim(value)) == mark.value) addMark(object, {mark.map, mark.key, value.c_str()});
  }
  for (const std::string& option : argoOptionsOf(live)) {
    if (contains(kArgoMarks, option)) addArgoMark(object, option);
  }
}

void addDeletionMarks(Json& object, const Json& live) {
  const Json& metadata = at(live, "metadata");
  const auto hasKey = [&](const char* map, const char* key) { return at(metadata, map).contains(key); };
  std::vector<std::string> managers;
  for (const Json& entry : at(metadata, "managedFields")) managers.push_back(stringAt(entry, "manager"));

  // Their own labels and annotations also tell, where managedFields were stripped or name another manager.
  if (contains(managers, "helm") || contains(managers, "helm-controller") ||
      hasKey("annotations", "meta.helm.sh/release-name"))
    addMark(object, kHelmMark);
  if (contains(managers, "kustomize-controller") || hasKey("labels", "kustomize.toolkit.fluxcd.io/name"))
    addMark(object, kFluxMark);
  if (hasKey("labels", "kapp.k14s.io/app")) addMark(object, kKappMark);
  if (std::ranges::any_of(managers, isArgoCdManager) ||
      hasKey("annotations", "argocd.argoproj.io/tracking-id")) {
    addArgoMark(object, "Prune=false");
    addArgoMark(object, "Delete=false");
  }
}

}  // namespace crdsync::ssa
