#include "set/live_reader.h"

#include <map>
#include <set>

#include "core/log.h"
#include "core/parallel.h"

namespace crdsync {
namespace {

/// Objects of one resource in one namespace.
struct Collection {
  kube::Resource resource;
  std::string ns;
  std::map<std::string, std::size_t> unanswered;
};

class LiveReader {
 public:
  LiveReader(const Context& context, const LiveSink& sink, std::size_t total)
      : context_(context), sink_(sink), progress_("reading the cluster", total) {}

  std::vector<Collection> group(const std::vector<Lookup>& lookups) {
    std::map<std::pair<GroupVersion, std::string>, std::vector<std::size_t>> byKind;
    for (std::size_t index = 0; index < lookups.size(); ++index) {
      byKind[{lookups[index].api, lookups[index].id.kind}].push_back(index);
    }
    std::set<GroupVersion> apis;
    for (const auto& [kind, indices] : byKind) {
      if (!lookups[indices.front()].id.isCrd() && !kind.first.version.empty()) apis.insert(kind.first);
    }
    context_.discovery.prefetch(apis, context_.stop);
    std::vector<Collection> collections;
    for (const auto& [kind, indices] : byKind) {
      try {
        const auto resource =
            lookups[indices.front()].id.isCrd()
                ? kube::Resource::crds()
                : context_.discovery.findInAnyVersion(kind.first, kind.second, context_.stop);
        std::map<std::string, std::map<std::string, std::size_t>> byNamespace;
        for (const std::size_t index : indices) {
          if (!resource) sink_.found(index, {}, nullptr, kube::View::Full);
          if (resource) byNamespace[lookups[index].id.ns][lookups[index].id.name] = index;
        }
        for (auto& [ns, names] : byNamespace) collections.push_back({*resource, ns, std::move(names)});
      } catch (const RemoteError& error) {
        for (const std::size_t index : indices) sink_.failed(index, error);
      }
    }
    return collections;
  }

  void list(Collection& collection, kube::View view) {
    const auto onPage = [&](Json& items) {
      for (Json& item : items) {
        const auto wanted = collection.unanswered.find(stringAt(item, "metadata", "name"));
        if (wanted == collection.unanswered.end() ||
            !sink_.found(wanted->second, collection.resource, item, view))
          continue;
        collection.unanswered.erase(wanted);
        progress_.advance();
      }
    };
    try {
      context_.reader.list(collection.resource.path(collection.ns),
                           {context_.policy.set.labelSelector(), view}, onPage, context_.stop);
    } catch (const RemoteError& error) {
      // Permission to get is enough, and just after its CRD changed a resource refuses lists but not gets.
      const auto* refusal = dynamic_cast<const kube::ApiError*>(&error);
      if (refusal != nullptr && (refusal->lacksPermission() || refusal->cacheIsStarting())) return;
      for (const auto& [name, index] : std::exchange(collection.unanswered, {})) fail(index, error);
    }
  }

  /// One request in place of one for each object, if their namespace does not exist.
  void answerByNamespace(Collection& collection) {
    try {
      const kube::Resource namespaces{{"", "v1"}, "namespaces"};
      if (context_.reader.get(namespaces.path("", collection.ns), context_.stop, kube::View::Metadata))
        return;
    } catch (const RemoteError&) {
      return;  // Each object is then asked for.
    }
    for (const auto& [name, index] : std::exchange(collection.unanswered, {}))
      sink_.found(index, collection.resource, nullptr, kube::View::Full);
  }

  void get(const Collection& collection, const std::string& name, std::size_t index, kube::View view) {
    try {
      const auto object =
          context_.reader.get(collection.resource.path(collection.ns, name), context_.stop, view);
      static const Json absent;
      sink_.found(index, collection.resource, object ? *object : absent, view);
    } catch (const RemoteError& error) {
      fail(index, error);
    }
    progress_.advance();
  }

 private:
  void fail(std::size_t index, const RemoteError& error) {
    // The kind may be gone, or have moved.
    const auto* refusal = dynamic_cast<const kube::ApiError*>(&error);
    if (refusal != nullptr && refusal->code() == 404) context_.discovery.forget();
    sink_.failed(index, error);
  }

  const Context& context_;
  const LiveSink& sink_;
  log::Progress progress_;
};

}  // namespace

void readLive(const Context& context, const std::vector<Lookup>& lookups, kube::View view,
              std::size_t setSize, const LiveSink& sink) {
  LiveReader reader(context, sink, lookups.size());
  std::vector<Collection> collections = reader.group(lookups);

  const std::size_t width =
      collections.size() > kRequestsInFlight ? kScatteredReadsInFlight : kRequestsInFlight;
  // One get costs about as much as twenty items of a list.
  const bool manyOfTheSet = lookups.size() * 20 >= setSize;
  parallelFor(collections.size(), kRequestsInFlight, [&](std::size_t index) {
    Collection& collection = collections[index];
    const bool crds = collection.resource == kube::Resource::crds();
    if (manyOfTheSet && collection.unanswered.size() >= kWorthAList)
      reader.list(collection, crds ? kube::View::Metadata : view);
    if (!collection.ns.empty() && collection.unanswered.size() > kRequestsInFlight)
      reader.answerByNamespace(collection);
  });

  struct Single {
    const Collection* collection;
    const std::string* name;
    std::size_t index;
  };
  std::vector<Single> singles;
  for (const Collection& collection : collections) {
    for (const auto& [name, index] : collection.unanswered) singles.push_back({&collection, &name, index});
  }
  // A large CRD takes megabytes as a tree, so few are read at once.
  const bool wholeCrds = view == kube::View::Full && std::ranges::any_of(singles, [](const Single& single) {
                           return single.collection->resource == kube::Resource::crds();
                         });
  parallelFor(singles.size(), wholeCrds ? 2 : width, [&](std::size_t index) {
    reader.get(*singles[index].collection, *singles[index].name, singles[index].index, view);
  });
}

}  // namespace crdsync
