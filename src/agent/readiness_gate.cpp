#include "agent/readiness_gate.h"

#include "engine/feed.h"
#include "engine/locate.h"
#include "engine/observe.h"
#include "engine/readiness.h"
#include "engine/record_store.h"

namespace crdsync::agent {
namespace {

// How long git may stay silent, and how long a leader may take over the latest commit, before an earlier
// revision of the source is good enough.
constexpr std::chrono::seconds kPatienceWithGit(3);
constexpr std::chrono::seconds kPatienceWithLeader(30);

bool allServed(const engine::Context& context, std::vector<engine::AwaitedCrd> crds) {
  engine::awaitServed(context, crds, Duration());
  return std::ranges::all_of(crds, &engine::AwaitedCrd::served);
}

/// Whether the cluster has the revision's CRDs as the revision has them, and serves them.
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
    const Manifest& manifest = *step.target.manifest;
    // The webhook that would mend a lossy conversion may be waiting for this very pod.
    const bool migrating = step.live && (step.live->digest == plan::retiringDigestOf(manifest) ||
                                         step.live->digest == plan::trialDigestOf(manifest));
    const bool settled =
        step.outcome.state == State::Ready && (!step.writes || step.outcome.action == Action::Unchanged);
    if (!settled && !migrating) return false;
    awaited.push_back({step.id().name, migrating ? *manifest.crd : work.definition()});
  }
  return allServed(context, std::move(awaited));
}

/// Whether waiting will not get this commit's CRDs applied.
bool isStuck(const plan::Record& record, const std::string& commit) {
  return record.enforcedRevision == commit && std::ranges::any_of(record.problems, [](const auto& problem) {
           return problem.first.isCrd() && problem.second.state != State::Pending;
         });
}

bool wasServedBefore(const engine::Context& context, const plan::Record& record, const std::string& source) {
  const auto& history = record.served;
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

}  // namespace

bool ReadinessGate::check(const engine::Context& context, const Revision* revision, Role role) {
  bool open = false;
  try {
    open = mayStart(context, revision, role);
  } catch (const RemoteError& error) {
    problem_.raise(std::string("not ready: ") + error.what());
  }
  due_ = context.clock.now() + polling_.next();
  return open;
}

bool ReadinessGate::mayStart(const engine::Context& context, const Revision* revision, Role role) const {
  // A leader learns this from its own passes.
  if (role != Role::Leader && revision != nullptr && revisionIsServed(context, *revision)) return true;
  const auto waited = context.clock.now() - started_;
  if (revision == nullptr && (!traits_.isGit || (!sourceFailed_ && waited < kPatienceWithGit))) return false;
  engine::RecordStore store;
  store.load(context);
  const plan::Record* record = store.record();
  if (record == nullptr) return false;
  const bool onItsWay =
      revision != nullptr && role != Role::Superseded && !isStuck(*record, revision->commit);
  if (onItsWay && waited < kPatienceWithLeader) return false;
  return wasServedBefore(context, *record,
                         engine::sourceIdentity(traits_, revision != nullptr ? *revision : Revision()));
}

}  // namespace crdsync::agent
