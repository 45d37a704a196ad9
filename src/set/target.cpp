#include "set/target.h"

#include <fmt/format.h>

#include <optional>
#include <set>

#include "schema/nulls.h"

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
    if (context.discovery.isBuiltInGroup(api.group, context.stop))
      return Mapping::failed(Outcome::failed("the cluster " + unserved, Retry::Later));
  } catch (const RemoteError& error) {
    return Mapping::failed(Outcome::failed(error));
  }
  return Mapping::failed(
      Outcome::pending(Action::Failed, "the cluster " + unserved + "; is its CRD installed?"));
}

/// Takes the nulls out of the manifests of one revision.
class NullRemover {
 public:
  NullRemover(const Context& context, const Targets& source) : context_(context), source_(source) {}

  void clean(Target& target) {
    if (target.unmapped || target.id.isCrd() || target.manifest->text.find("\":null") == std::string::npos)
      return;
    try {
      static const Json builtIn;
      const Json& schema = target.resource.custom ? schemaOf(target) : builtIn;
      // If its CRD is not ours to read, the server decides.
      if (target.resource.custom && schema.is_null()) return;
      Json body = target.manifest->body();
      schema::dropNulls(body, schema);
      target.manifest = withoutNulls(*target.manifest, body, !target.resource.custom);
    } catch (const RemoteError& error) {
      target.unmapped = std::make_shared<const Outcome>(Outcome::failed(error));
    }
  }

 private:
  const Json& schemaOf(const Target& target) {
    if (const auto known = schemas_.find(target.resource); known != schemas_.end()) return known->second;
    const Target* own = source_.crdOf(target.id);
    Json crd;
    try {
      const std::string name = target.resource.plural + "." + target.id.group;
      crd = own != nullptr ? own->manifest->body()
                           : context_.reader.fetch(kube::Resource::crds().path("", name), context_.stop);
    } catch (const kube::ApiError& error) {
      if (!error.lacksPermission()) throw;
    }
    const schema::Crd parsed = schema::Crd::parse(std::move(crd));
    const schema::Version* version = parsed.find(target.resource.api.version);
    const bool isKnown = version != nullptr && version->unknownFields == schema::Unknown::Pruned;
    return schemas_[target.resource] = isKnown ? version->schema() : Json();
  }

  const Context& context_;
  const Targets& source_;
  std::map<kube::Resource, Json> schemas_;
};

/// Two manifests may name one object with and without its namespace.
bool differOnlyInNamespace(const Manifest& first, const Manifest& second) {
  const auto contentOf = [](const Manifest& manifest) {
    Json body = manifest.body();
    eraseAt(body, "metadata", "namespace");
    return body;
  };
  return contentOf(first) == contentOf(second);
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
  const auto own = objects.find(id);
  if (own == objects.end()) return prerequisites;
  if (ObjectId account{"", "ServiceAccount", id.ns, own->second.manifest->account}; objects.contains(account))
    prerequisites.push_back(std::move(account));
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
  std::set<GroupVersion> apis;
  for (const ManifestPtr& manifest : revision.manifests) {
    if (!manifest->crd && !ownCrds.contains({manifest->id.group, manifest->id.kind}))
      apis.insert({manifest->id.group, manifest->version});
  }
  context.discovery.prefetch(apis, context.stop);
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
    if (!isFirst && !differOnlyInNamespace(*first->second.manifest, *manifest))
      throwDefinedTwice(id, *first->second.manifest, *manifest);
  }
  NullRemover nulls(context, targets);
  for (auto& [id, target] : targets.objects) nulls.clean(target);
  return targets;
}

}  // namespace crdsync
