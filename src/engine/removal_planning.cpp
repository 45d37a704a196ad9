#include "engine/removal_planning.h"

#include <fmt/format.h>

#include "core/keys.h"
#include "core/text.h"
#include "engine/live_reader.h"

namespace crdsync::engine {
namespace {

using plan::Removal;

constexpr std::size_t kNamedBystanders = 3;

/// Whether a CRD defines the kind, and so may hold objects of it although discovery does not list it.
bool isDefined(const Context& context, const ObjectId& id) {
  std::vector<std::string> names;
  const auto onPage = [&](const Json& crds) {
    for (const Json& crd : crds) {
      const std::string& name = stringAt(crd, "metadata", "name");
      if (name.substr(name.find('.') + 1) == id.group) names.push_back(name);
    }
  };
  context.client.list(kube::Resource::crds().path(), {.view = kube::View::Metadata}, onPage, context.stop);
  return std::ranges::any_of(names, [&](const std::string& name) {
    const auto crd = context.client.get(kube::Resource::crds().path("", name), context.stop);
    return crd && CrdInfo::of(*crd).defines(id);
  });
}

void doubtUnservedKinds(const Context& context, std::vector<Deletion>& deletions) {
  std::map<std::pair<std::string, std::string>, std::optional<plan::Outcome>> doubts;
  for (auto& [removal, resource] : deletions) {
    if (removal.way != Removal::Way::Forget || !resource.plural.empty() ||
        plan::isBuiltInGroup(removal.id.group))
      continue;
    const auto [doubt, isNew] = doubts.try_emplace({removal.id.group, removal.id.kind});
    try {
      if (isNew && isDefined(context, removal.id))
        throw RemoteError("it can't be read, since its CRD is not served", Retry::Later);
    } catch (const RemoteError& error) {
      doubt->second = plan::Outcome::failed(error);
    }
    if (doubt->second) plan::keep(removal, *doubt->second);
  }
}

/// The name that confirms a Namespace must not also confirm each claim that happens to have it.
void distrustAmbiguousNames(const Context& context, std::vector<Deletion>& deletions) {
  std::map<std::string, int> uses;
  for (const auto& [removal, resource] : deletions) {
    if (removal.id.isCore("Namespace") || removal.id.isCore("PersistentVolumeClaim")) ++uses[removal.id.name];
  }
  for (auto& [removal, resource] : deletions) {
    if (!removal.confirmed || removal.id.ns.empty() || uses[removal.id.name] < 2) continue;
    removal.confirmed = removal.live->deletionConfirmed ||
                        contains(context.policy.options.confirmDeletion, removal.id.qualifiedName());
  }
}

std::vector<Deletion> observeRemovals(const Context& context,
                                      const std::map<ObjectId, plan::Record::Entry>& leaving,
                                      std::size_t setSize) {
  std::vector<Deletion> deletions;
  std::vector<Lookup> lookups;
  for (const auto& [id, entry] : leaving) {
    deletions.push_back({{.id = id, .version = entry.version, .file = entry.file}});
    lookups.push_back({id, {id.group, entry.version}});
  }
  const auto found = [&](std::size_t index, const kube::Resource& resource, const Json& live,
                         kube::View /*view*/) {
    const ObjectId& id = lookups[index].id;
    const auto state =
        live.is_null() ? std::nullopt : std::optional(plan::LiveState::of(at(live, "metadata")));
    deletions[index] = {plan::planRemoval(id, leaving.at(id), state, context.policy), resource};
    return true;
  };
  const auto failed = [&](std::size_t index, const RemoteError& error) {
    plan::keep(deletions[index].removal, plan::Outcome::failed(error));
  };
  readLive(context, lookups, kube::View::Metadata, setSize, {found, failed});
  return deletions;
}

/// Of `wanted`, what the other sets' records list, with the set that does.
std::map<ObjectId, std::string> listedElsewhere(const Context& context, const std::set<ObjectId>& wanted) {
  std::map<ObjectId, std::string> listed;
  const auto onPage = [&](const Json& records) {
    for (const Json& configMap : records) {
      const plan::SetId set{stringAt(configMap, "metadata", "namespace"),
                            stringAt(configMap, "metadata", "labels", keys::kRecord)};
      if (set == context.policy.set || stringAt(configMap, "metadata", "name") != set.objectName()) continue;
      try {
        for (const auto& [id, entry] : plan::Record::fromConfigMap(configMap).objects) {
          if (entry.listed && wanted.contains(id)) listed.emplace(id, set.text());
        }
      } catch (const Error& error) {
        throw RemoteError(fmt::format("the record of the set {} can't be read: {}", set.text(), error.what()),
                          Retry::Later);
      }
    }
  };
  context.client.list(kube::Resource::core("configmaps").path(), {.labelSelector = keys::kRecord}, onPage,
                      context.stop);
  return listed;
}

void spareSharedObjects(const Context& context, std::vector<Deletion>& deletions) {
  const std::set<ObjectId> doomed = doomedBy(deletions);
  if (doomed.empty()) return;
  try {
    const auto shared = listedElsewhere(context, doomed);
    for (auto& [removal, resource] : deletions) {
      const auto other = shared.find(removal.id);
      if (other == shared.end()) continue;
      removal.way = Removal::Way::Release;
      removal.outcome = plan::Outcome::skipped("left in place: the set " + other->second + " also lists it");
    }
  } catch (const RemoteError& error) {
    const std::string why = std::string("not deleted, since another set may list it: ") + error.what();
    for (auto& [removal, resource] : deletions) {
      if (removal.way == Removal::Way::Delete) plan::keep(removal, plan::Outcome::failed(why, error.retry()));
    }
  }
}

/// The record knows only the file that an object was last read from, and it may have moved to a hidden one.
void spareHiddenObjects(const Context& context, std::vector<Deletion>& deletions,
                        const HiddenObjects& hidden) {
  if (deletions.empty()) return;
  HiddenObjects inAnyNamespace;
  for (const auto& [id, file] : hidden)
    inAnyNamespace.emplace(ObjectId{id.group, id.kind, "", id.name}, file);
  for (auto& [removal, resource] : deletions) {
    if (removal.way != Removal::Way::Delete) continue;
    const ObjectId& id = removal.id;
    const ObjectId unplaced{id.group, id.kind, "", id.name};
    // The namespace that a manifest gives to a cluster-scoped object means nothing.
    const HiddenObjects& candidates = id.ns.empty() ? inAnyNamespace : hidden;
    auto found = candidates.find(id);
    if (found == candidates.end() && id.ns == context.policy.set.ns) found = candidates.find(unplaced);
    if (found == candidates.end()) continue;
    removal.file = asValidUtf8(found->second);
    removal.moved = true;
    plan::keep(removal, plan::Outcome::skipped("left in place: --exclude hides it in " + removal.file));
  }
}

/// What could not be read may be what would have pushed the count over the limit.
void stopIfAnyUnread(std::vector<Deletion>& deletions) {
  const auto unread = std::ranges::find_if(
      deletions, [](const Deletion& deletion) { return deletion.removal.outcome.state == State::Failed; });
  if (unread == deletions.end()) return;
  const std::string why = "nothing is deleted, since " + unread->removal.id.text() + " can't be read";
  for (auto& [removal, resource] : deletions) {
    if (removal.way == Removal::Way::Delete) plan::keep(removal, plan::Outcome::skipped(why));
  }
}

void limitPruning(const Context& context, std::vector<Deletion>& deletions, const PruneBound& bound) {
  std::size_t count = 0;
  std::size_t outsidePath = 0;
  for (const auto& [removal, resource] : deletions) {
    if (removal.way != Removal::Way::Delete) continue;
    ++count;
    if (bound.isOutsidePath(removal.file)) ++outsidePath;
  }
  std::string suspicion;
  if (bound.replacedWhole) suspicion = "all that the set had from its earlier source";
  if (outsidePath > 0) suspicion = fmt::format("{} of them from files outside --path", outsidePath);
  const std::string refusal = plan::pruneRefusal(count, suspicion, bound.setSize, context.policy);
  if (refusal.empty()) return;
  for (auto& [removal, resource] : deletions) {
    if (removal.way == Removal::Way::Release) plan::keep(removal, removal.outcome);
    if (removal.way == Removal::Way::Delete) plan::keep(removal, plan::Outcome::held(refusal));
  }
}

void requireConfirmations(const Context& context, std::vector<Deletion>& deletions) {
  const std::set<ObjectId> doomed = doomedBy(deletions);
  for (auto& [removal, resource] : deletions) {
    if (removal.way != Removal::Way::Delete) continue;
    const bool counts = removal.id.isCrd() && !removal.live->terminating;
    plan::requireConfirmation(
        removal, counts ? countBystanders(context, removal.id.name, doomed) : plan::Bystanders{});
  }
  // A CRD that stays keeps all of its objects, the set's own too.
  std::set<std::string> heldCrds;
  for (const auto& [removal, resource] : deletions) {
    if (removal.id.isCrd() && doomed.contains(removal.id) && removal.way != Removal::Way::Delete)
      heldCrds.insert(removal.id.name);
  }
  for (auto& [removal, resource] : deletions) {
    const std::string crd = resource.plural + "." + resource.api.group;
    if (removal.way == Removal::Way::Delete && heldCrds.contains(crd)) {
      plan::keep(removal,
                 plan::Outcome::held("not deleted until the deletion of its CRD " + crd + " is confirmed"));
    }
  }
}

}  // namespace

std::set<ObjectId> doomedBy(const std::vector<Deletion>& deletions) {
  std::set<ObjectId> doomed;
  for (const auto& [removal, resource] : deletions) {
    if (removal.way == Removal::Way::Delete) doomed.insert(removal.id);
  }
  return doomed;
}

plan::Bystanders countBystanders(const Context& context, const std::string& crdName,
                                 const std::set<ObjectId>& doomed) {
  plan::Bystanders bystanders;
  try {
    const auto live = context.client.get(kube::Resource::crds().path("", crdName), context.stop);
    if (!live) return bystanders;
    const CrdInfo crd = CrdInfo::of(*live);
    if (crd.readableVersion().empty()) return {.uncountable = "it serves no version"};
    const auto onPage = [&](const Json& items) {
      for (const Json& item : items) {
        const ObjectId id = crd.idOf(item);
        if (!doomed.contains(id) && ++bystanders.objects.count <= kNamedBystanders) {
          bystanders.objects.objects.push_back(id.qualifiedName());
        }
      }
    };
    context.client.list(kube::Resource::of(crd, crd.readableVersion()).path(), {.view = kube::View::Metadata},
                        onPage, context.stop);
  } catch (const RemoteError& error) {
    bystanders.uncountable = error.what();
  }
  return bystanders;
}

std::vector<Deletion> planRemovals(const Context& context,
                                   const std::map<ObjectId, plan::Record::Entry>& leaving,
                                   const std::optional<PruneBound>& bound) {
  std::vector<Deletion> deletions =
      observeRemovals(context, leaving, bound ? bound->setSize : leaving.size());
  doubtUnservedKinds(context, deletions);
  stopIfAnyUnread(deletions);
  if (bound) spareHiddenObjects(context, deletions, bound->hidden);
  spareSharedObjects(context, deletions);
  if (bound) limitPruning(context, deletions, *bound);
  distrustAmbiguousNames(context, deletions);
  requireConfirmations(context, deletions);
  return deletions;
}

}  // namespace crdsync::engine
