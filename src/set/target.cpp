#include "set/target.h"

#include <fmt/format.h>

#include <optional>

#include "set/desired.h"

namespace crdsync {
namespace {

struct Mapping {
  std::optional<kube::Resource> resource;
  std::shared_ptr<const Outcome> failure;

  static Mapping failed(Outcome why) { return {.failure = std::make_shared<const Outcome>(std::move(why))}; }
};

Mapping mapKind(const Context& context, const Manifest& manifest, const schema::Crd* ownCrd) {
  const GroupVersion api{manifest.id.group, manifest.version};
  if (manifest.crd && api == kube::Resource::crds().api) return {kube::Resource::crds()};
  if (ownCrd != nullptr && ownCrd->serves(api.version)) return {kube::Resource::of(*ownCrd, api.version)};
  const std::string unserved = fmt::format("does not serve the kind {} in {}", manifest.id.kind, api.text());
  if (ownCrd != nullptr)
    return Mapping::failed(Outcome::failed("the source's CRD " + unserved, Retry::Never));
  try {
    if (auto resource = context.discovery.find(api, manifest.id.kind, context.stop))
      return {std::move(resource)};
  } catch (const RemoteError& error) {
    return Mapping::failed(Outcome::failed(error));
  }
  if (isBuiltInGroup(api.group))
    return Mapping::failed(Outcome::failed("the cluster " + unserved, Retry::Later));
  return Mapping::failed(
      Outcome::pending(Action::Failed, "the cluster " + unserved + "; is its CRD installed?"));
}

}  // namespace

std::vector<const Target*> Targets::all() const {
  std::vector<const Target*> targets;
  targets.reserve(objects.size());
  for (const auto& [id, target] : objects) targets.push_back(&target);
  return targets;
}

const Target* Targets::crdOf(const ObjectId& id) const {
  const auto crd = crdOfKind.find({id.group, id.kind});
  return crd == crdOfKind.end() ? nullptr : &objects.at(crd->second);
}

std::vector<ObjectId> Targets::prerequisitesOf(const ObjectId& id) const {
  std::vector<ObjectId> prerequisites;
  if (const Target* crd = crdOf(id)) prerequisites.push_back(crd->id);
  if (ObjectId ns{"", "Namespace", "", id.ns}; objects.contains(ns)) prerequisites.push_back(std::move(ns));
  return prerequisites;
}

Targets mapToResources(const Context& context, const Revision& revision) {
  Targets targets{.hidden = revision.hidden,
                  .crdsOnly = revision.crdsOnly,
                  .atomic = revision.hasChart || context.policy.options.atomic};
  std::map<std::pair<std::string, std::string>, const schema::Crd*> ownCrds;
  for (const ManifestPtr& manifest : revision.manifests) {
    if (!manifest->crd) continue;
    const std::pair kind(manifest->crd->group, manifest->crd->kind);
    ownCrds.emplace(kind, &*manifest->crd);
    targets.crdOfKind.emplace(kind, ObjectId::ofCrd(manifest->id.name));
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
    const auto [first, isFirst] = targets.objects.try_emplace(
        id, Target{manifest, id, mapping.resource.value_or(kube::Resource()), mapping.failure});
    if (!isFirst) throwDefinedTwice(id, *first->second.manifest, *manifest);
  }
  return targets;
}

}  // namespace crdsync
