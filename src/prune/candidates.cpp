#include "prune/candidates.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "core/keys.h"
#include "prune/owner_reader.h"
#include "set/live_reader.h"
#include "set/record_parts.h"

namespace crdsync::prune {
namespace {

constexpr std::size_t kNamedBystanders = 3;

bool isDefined(const Context& context, const ObjectId& id) {
  std::vector<std::string> names;
  const auto onPage = [&](const Json& crds) {
    for (const Json& crd : crds) {
      const std::string& name = stringAt(crd, "metadata", "name");
      if (name.substr(name.find('.') + 1) == id.group) names.push_back(name);
    }
  };
  context.reader.list(kube::Resource::crds().path(), {.view = kube::View::Metadata}, onPage, context.stop);
  return std::ranges::any_of(names, [&](const std::string& name) {
    const auto crd = context.reader.get(kube::Resource::crds().path("", name), context.stop);
    return crd && schema::Crd::outline(*crd).defines(id);
  });
}

Removals observeRemovals(const Context& context, const std::map<ObjectId, Record::Entry>& leaving,
                         std::size_t setSize) {
  Removals removals;
  std::vector<Lookup> lookups;
  for (const auto& [id, entry] : leaving) {
    removals.push_back({.id = id, .version = entry.version, .file = entry.file});
    lookups.push_back({id, {id.group, entry.version}});
  }
  const auto found = [&](std::size_t index, const kube::Resource& resource, const Json& live,
                         kube::View /*view*/) {
    const ObjectId& id = lookups[index].id;
    const auto state = live.is_null() ? std::nullopt : std::optional(LiveState::of(at(live, "metadata")));
    removals[index] = removalOf(id, leaving.at(id), state, context.policy);
    removals[index].resource = resource;
    return true;
  };
  const auto failed = [&](std::size_t index, const RemoteError& error) {
    removals[index].keep(Outcome::failed(error));
  };
  readLive(context, lookups, kube::View::Metadata, setSize, {found, failed});
  return removals;
}

std::map<ObjectId, std::string> listedElsewhere(const Context& context, const std::set<ObjectId>& wanted) {
  std::map<ObjectId, std::string> listed;
  const auto onPage = [&](const Json& records) {
    for (const Json& configMap : records) {
      const SetId set{stringAt(configMap, "metadata", "namespace"),
                      stringAt(configMap, "metadata", "labels", keys::kRecord)};
      if (set == context.policy.set || stringAt(configMap, "metadata", "name") != set.objectName()) continue;
      const Record::Parts parts = listRecordParts(context, set, Record::partsNamedBy(configMap));
      try {
        for (const auto& [id, entry] : Record::fromConfigMap(configMap, parts).objects) {
          if (entry.listed && wanted.contains(id)) listed.emplace(id, set.text());
        }
      } catch (const Error& error) {
        throw RemoteError(fmt::format("the record of the set {} can't be read: {}", set.text(), error.what()),
                          Retry::Later);
      }
    }
  };
  context.reader.list(kube::Resource::core("configmaps").path(), {.labelSelector = keys::kRecord}, onPage,
                      context.stop);
  return listed;
}

}  // namespace

Bystanders countBystanders(const Context& context, const std::string& crdName,
                           const std::set<ObjectId>& doomed) {
  Bystanders bystanders;
  try {
    const auto live = context.reader.get(kube::Resource::crds().path("", crdName), context.stop);
    if (!live) return bystanders;
    const schema::Crd crd = schema::Crd::outline(*live);
    if (crd.readableVersion().empty()) return {.uncountable = "the CRD serves no version"};
    const auto onPage = [&](const Json& items) {
      for (const Json& item : items) {
        const ObjectId id = crd.idOf(item);
        if (!doomed.contains(id) && ++bystanders.objects.count <= kNamedBystanders) {
          bystanders.objects.objects.push_back(id.qualifiedName());
        }
      }
    };
    context.reader.list(kube::Resource::of(crd, crd.readableVersion()).path(), {.view = kube::View::Metadata},
                        onPage, context.stop);
  } catch (const RemoteError& error) {
    bystanders.uncountable = error.what();
    const auto* refusal = dynamic_cast<const kube::ApiError*>(&error);
    bystanders.mayPass = error.retry() == Retry::Soon && (refusal == nullptr || !refusal->conversionFailed());
  }
  return bystanders;
}

ClusterFacts clusterFacts(const Context& context) {
  return {std::bind_front(isDefined, context), std::bind_front(listedElsewhere, context),
          std::bind_front(countBystanders, context), std::bind_front(readOwners, context)};
}

Removals planRemovals(const Context& context, const std::map<ObjectId, Record::Entry>& leaving,
                      const std::optional<Bound>& bound) {
  Removals removals = observeRemovals(context, leaving, bound ? bound->setSize : leaving.size());
  applyGuards(removals, clusterFacts(context), bound, context.policy);
  return removals;
}

}  // namespace crdsync::prune
