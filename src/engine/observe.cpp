#include "engine/observe.h"

#include "engine/live_reader.h"
#include "plan/planner.h"

namespace crdsync::engine {

std::vector<Work> observe(const Context& context, const std::vector<const Located*>& objects,
                          std::size_t setSize) {
  std::vector<Work> work;
  std::vector<Lookup> lookups;
  std::vector<std::size_t> workOfLookup;
  work.reserve(objects.size());
  for (const Located* object : objects) {
    work.push_back({.step = {.target = object->target, .outcome = object->failure}});
    if (!object->resource) continue;
    work.back().resource = *object->resource;
    lookups.push_back({object->target.id, object->resource->api});
    workOfLookup.push_back(work.size() - 1);
  }

  const auto found = [&](std::size_t index, const kube::Resource& resource, const Json& live,
                         kube::View view) {
    plan::Step& step = work[workOfLookup[index]].step;
    if (view == kube::View::Metadata) {
      auto proven = plan::planFromMetadata(step.target, live, context.policy);
      if (proven) step = std::move(*proven);
      return proven.has_value();
    }
    if (live.is_null() || live.contains("kind")) {
      step = plan::planObject(step.target, live, context.policy);
    } else {
      Json typed = live;  // Built-in lists leave the type out of their items.
      typed["apiVersion"] = resource.api.text();
      typed["kind"] = step.id().kind;
      step = plan::planObject(step.target, typed, context.policy);
    }
    return true;
  };
  const auto failed = [&](std::size_t index, const RemoteError& error) {
    work[workOfLookup[index]].step.outcome = plan::Outcome::failed(error);
  };
  readLive(context, lookups, kube::View::Full, setSize, {found, failed});
  return work;
}

}  // namespace crdsync::engine
