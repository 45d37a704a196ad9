#include "agent/startup.h"

#include "engine/locate.h"
#include "engine/observe.h"
#include "engine/readiness.h"
#include "engine/record_store.h"
#include "plan/desired.h"

namespace crdsync::agent {
namespace {

bool allServed(const engine::Context& context, std::vector<engine::AwaitedCrd> crds) {
  engine::awaitServed(context, crds, Duration());
  return std::ranges::all_of(crds, &engine::AwaitedCrd::served);
}

}  // namespace

bool revisionIsServed(const engine::Context& context, const Revision& revision) {
  Revision crds;
  std::ranges::copy_if(revision.manifests, std::back_inserter(crds.manifests),
                       [](const ManifestPtr& manifest) { return manifest->crd.has_value(); });
  const engine::Locations source = engine::locate(context, crds);
  std::vector<const engine::Located*> all;
  all.reserve(source.objects.size());
  for (const auto& [id, located] : source.objects) all.push_back(&located);

  std::vector<engine::AwaitedCrd> awaited;
  for (const engine::Work& work : engine::observe(context, all, all.size())) {
    const plan::Step& step = work.step;
    const bool migrating = step.live && step.live->digest == plan::retiringDigestOf(*step.target.manifest);
    const bool settled =
        step.outcome.state == State::Ready && (!step.writes || step.outcome.action == Action::Unchanged);
    if (!settled && !migrating) return false;
    awaited.push_back({step.id().name, migrating ? *step.target.manifest->crd : work.definition()});
  }
  return allServed(context, std::move(awaited));
}

bool wasServedBefore(const engine::Context& context, const std::string& source) {
  engine::RecordStore store;
  store.load(context);
  if (store.record() == nullptr) return false;
  const auto& history = store.record()->served;
  const auto served = std::ranges::find(history, source, &plan::Record::Served::source);
  if (served == history.end()) return false;
  std::vector<engine::AwaitedCrd> awaited;
  for (const auto& [name, versions] : served->crds) {
    const std::size_t dot = name.find('.');
    awaited.push_back(
        {name, {.group = name.substr(dot + 1), .plural = name.substr(0, dot), .servedVersions = versions}});
  }
  return allServed(context, std::move(awaited));
}

}  // namespace crdsync::agent
