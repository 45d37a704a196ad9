#include "engine/locate.h"

#include <fmt/format.h>

namespace crdsync::engine {
namespace {

struct Mapping {
  std::optional<kube::Resource> resource;
  plan::Outcome failure;
};

Mapping mapKind(const Context& context, const Manifest& manifest, const CrdInfo* ownCrd) {
  const GroupVersion api{manifest.id.group, manifest.version};
  if (manifest.crd && api == kube::Resource::crds().api) return {kube::Resource::crds()};
  if (ownCrd != nullptr && contains(ownCrd->servedVersions, api.version))
    return {kube::Resource::of(*ownCrd, api.version)};
  const std::string unserved = fmt::format("does not serve the kind {} in {}", manifest.id.kind, api.text());
  if (ownCrd != nullptr)
    return {.failure = plan::Outcome::failed("the source's CRD " + unserved, Retry::Never)};
  try {
    if (auto resource = context.discovery.find(api, manifest.id.kind, context.stop))
      return {std::move(resource)};
  } catch (const RemoteError& error) {
    return {.failure = plan::Outcome::failed(error)};
  }
  if (plan::isBuiltInGroup(api.group))
    return {.failure = plan::Outcome::failed("the cluster " + unserved, Retry::Later)};
  return {.failure =
              plan::Outcome::pending(Action::Failed, "the cluster " + unserved + "; is its CRD installed?")};
}

}  // namespace

std::vector<ObjectId> Locations::prerequisitesOf(const ObjectId& id) const {
  std::vector<ObjectId> prerequisites;
  if (const auto crd = crdOfKind.find({id.group, id.kind}); crd != crdOfKind.end())
    prerequisites.push_back(crd->second);
  if (ObjectId ns{"", "Namespace", "", id.ns}; objects.contains(ns)) prerequisites.push_back(std::move(ns));
  return prerequisites;
}

Locations locate(const Context& context, const Revision& revision) {
  Locations locations{.hidden = revision.hidden};
  std::map<std::pair<std::string, std::string>, const CrdInfo*> ownCrds;
  for (const ManifestPtr& manifest : revision.manifests) {
    if (!manifest->crd) continue;
    const std::pair kind(manifest->crd->group, manifest->crd->kind);
    ownCrds.emplace(kind, &*manifest->crd);
    locations.crdOfKind.emplace(kind, ObjectId::ofCrd(manifest->id.name));
  }
  std::map<std::pair<std::string, std::string>, Mapping> mappings;
  for (const ManifestPtr& manifest : revision.manifests) {
    ObjectId id = manifest->id;
    const auto [known, isNew] = mappings.try_emplace({manifest->apiVersion(), id.kind});
    Mapping& mapping = known->second;
    if (isNew) mapping = mapKind(context, *manifest, ownCrds[{id.group, id.kind}]);
    if (mapping.resource && !mapping.resource->namespaced) {
      id.ns.clear();
    } else if (mapping.resource && id.ns.empty()) {
      id.ns = context.policy.set.ns;
    }
    const auto [first, isFirst] =
        locations.objects.try_emplace(id, Located{{manifest, id}, mapping.resource, mapping.failure});
    if (!isFirst) throwDefinedTwice(id, *first->second.target.manifest, *manifest);
  }
  return locations;
}

}  // namespace crdsync::engine
