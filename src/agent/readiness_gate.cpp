#include "agent/readiness_gate.h"

#include "set/serving.h"
#include "source/revisions.h"
#include "sync/planner.h"
#include "sync/record_store.h"

namespace crdsync::agent {
namespace {

// How long git may stay silent, and how long a leader may take over the latest commit, before an earlier
// revision of the source is good enough.
constexpr std::chrono::seconds kPatienceWithGit(3);
constexpr std::chrono::seconds kPatienceWithLeader(30);

bool allServed(const Context& context, std::vector<AwaitedCrd> crds) {
  awaitServed(context, crds, Duration());
  return std::ranges::all_of(crds, &AwaitedCrd::served);
}

/// Whether the cluster has the revision's CRDs as the revision has them, and serves them.
bool revisionIsServed(const Context& context, const Revision& revision) {
  Revision crds;
  std::ranges::copy_if(revision.manifests, std::back_inserter(crds.manifests),
                       [](const ManifestPtr& manifest) { return manifest->crd.has_value(); });
  const Targets source = mapToResources(context, crds);

  std::vector<AwaitedCrd> awaited;
  for (const Step& step : sync::observe(context, source.all(), source.objects.size())) {
    const Manifest& manifest = *step.target.manifest;
    // The webhook that the CRD awaits may be in this very pod.
    const bool migrating = step.live && (step.live->digest == retiringDigestOf(manifest) ||
                                         step.live->digest == waitingDigestOf(manifest));
    const bool settled =
        step.outcome.state == State::Ready && (!step.writes || step.outcome.action == Action::Unchanged);
    if (!settled && !migrating) return false;
    awaited.push_back({step.id().name, step.liveCrd.value_or(*manifest.crd)});
  }
  return allServed(context, std::move(awaited));
}

/// Whether waiting will not get this commit's CRDs applied.
bool isStuck(const Record& record, const std::string& commit) {
  return record.enforcedRevision == commit && std::ranges::any_of(record.problems, [](const auto& problem) {
           return problem.first.isCrd() && problem.second.state != State::Pending;
         });
}

bool wasServedBefore(const Context& context, const Record& record, const std::string& source) {
  const auto& history = record.served;
  const auto served = std::ranges::find(history, source, &Record::Served::source);
  if (served == history.end()) return false;
  std::vector<AwaitedCrd> awaited;
  for (const auto& [name, versions] : served->crds) {
    const std::size_t dot = name.find('.');
    schema::Crd crd{.group = name.substr(dot + 1), .plural = name.substr(0, dot)};
    for (const std::string& version : versions) crd.versions.push_back({.name = version, .served = true});
    awaited.push_back({name, std::move(crd)});
  }
  return allServed(context, std::move(awaited));
}

}  // namespace

bool ReadinessGate::check(const Context& context, const Revision* revision, Role role) {
  bool open = false;
  try {
    open = mayStart(context, revision, role);
  } catch (const RemoteError& error) {
    problem_.raise(std::string("not ready: ") + error.what());
  }
  due_ = context.clock.now() + polling_.next();
  return open;
}

bool ReadinessGate::mayStart(const Context& context, const Revision* revision, Role role) const {
  // A leader learns this from its own passes.
  if (role != Role::Leader && revision != nullptr && revisionIsServed(context, *revision)) return true;
  const auto waited = context.clock.now() - started_;
  if (revision == nullptr && (!traits_.hasRevisions || (!sourceFailed_ && waited < kPatienceWithGit)))
    return false;
  sync::RecordStore store;
  store.load(context);
  const Record* record = store.record();
  if (record == nullptr) return false;
  const bool onItsWay =
      revision != nullptr && role != Role::Superseded && !isStuck(*record, revision->commit);
  if (onItsWay && waited < kPatienceWithLeader) return false;
  return wasServedBefore(context, *record,
                         source::sourceIdentity(traits_, revision != nullptr ? *revision : Revision()));
}

}  // namespace crdsync::agent
