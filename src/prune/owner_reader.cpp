#include "prune/owner_reader.h"

#include <utility>

#include "core/parallel.h"

namespace crdsync::prune {
namespace {

struct Reference {
  std::string uid;
  GroupVersion api;
  ObjectId id;  // With the namespace of the dependent.
};

class OwnerReader {
 public:
  explicit OwnerReader(const Context& context) : context_(context) {}

  void list(const kube::Resource& resource, const std::string& kind, const std::string& ns) {
    const auto onPage = [&](const Json& items) {
      for (const Json& item : items) {
        const Json& metadata = at(item, "metadata");
        if (at(metadata, "ownerReferences").empty()) continue;
        add(stringAt(metadata, "uid"),
            {.id = {resource.api.group, kind, stringAt(metadata, "namespace"), stringAt(metadata, "name")}},
            metadata);
      }
    };
    context_.reader.list(resource.path(ns), {.view = kube::View::Metadata}, onPage, context_.stop);
  }

  OwnerGraph followReferences() {
    while (!open_.empty()) {
      std::vector<Reference> level = std::exchange(open_, {});
      std::erase_if(level,
                    [&](const Reference& owner) { return !graph_.nodes.try_emplace(owner.uid).second; });
      std::vector<std::pair<OwnerGraph::Node, Json>> found(level.size());
      parallelFor(level.size(), kRequestsInFlight,
                  [&](std::size_t index) { found[index] = read(level[index]); });
      for (std::size_t index = 0; index < level.size(); ++index)
        add(level[index].uid, std::move(found[index].first), found[index].second);
    }
    return std::move(graph_);
  }

 private:
  void add(const std::string& uid, OwnerGraph::Node node, const Json& metadata) {
    node.gone = node.gone || metadata.contains("deletionTimestamp");
    for (const Json& owner : at(metadata, "ownerReferences")) {
      const GroupVersion api = GroupVersion::parse(stringAt(owner, "apiVersion"));
      node.owners.push_back(stringAt(owner, "uid"));
      open_.push_back({node.owners.back(),
                       api,
                       {api.group, stringAt(owner, "kind"), node.id.ns, stringAt(owner, "name")}});
    }
    graph_.nodes[uid] = std::move(node);
  }

  /// The owner, and its metadata if it exists.
  [[nodiscard]] std::pair<OwnerGraph::Node, Json> read(const Reference& owner) const {
    OwnerGraph::Node node{.id = owner.id};
    try {
      // The collector, too, leaves alone what refers to an owner that it can't look up.
      const auto resource = context_.discovery.findInAnyVersion(owner.api, owner.id.kind, context_.stop);
      if (!resource || (resource->namespaced && owner.id.ns.empty())) return {node, nullptr};
      if (!resource->namespaced) node.id.ns.clear();
      node.crd = resource->plural + "." + resource->api.group;
      const auto live = context_.reader.get(resource->path(node.id), context_.stop, kube::View::Metadata);
      node.gone = !live || stringAt(*live, "metadata", "uid") != owner.uid;
      if (!node.gone) return {node, at(*live, "metadata")};
    } catch (const kube::ApiError& error) {
      if (error.retry() == Retry::Soon && !error.conversionFailed()) throw;
      node.unread = error.what();
    }
    return {node, nullptr};
  }

  const Context& context_;
  OwnerGraph graph_;
  std::vector<Reference> open_;
};

}  // namespace

OwnerGraph readOwners(const Context& context, const std::set<ObjectId>& doomed) {
  std::set<std::string> namespaces;
  for (const ObjectId& id : doomed) namespaces.insert(id.ns);
  OwnerReader reader(context);
  // A namespaced object can own only what is in its namespace.
  if (namespaces.contains("")) {
    namespaces = {""};
    reader.list({{"", "v1"}, "persistentvolumes", false}, "PersistentVolume", "");
    reader.list({{"", "v1"}, "namespaces", false}, "Namespace", "");
    reader.list(kube::Resource::crds(), ObjectId::ofCrd("").kind, "");
  }
  for (const std::string& ns : namespaces)
    reader.list(kube::Resource::core("persistentvolumeclaims"), "PersistentVolumeClaim", ns);
  return reader.followReferences();
}

}  // namespace crdsync::prune
