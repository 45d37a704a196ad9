#include <chrono>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "api/session.h"
#include "commands/commands.h"
#include "core/parallel.h"
#include "crdsync/crdsync.h"

namespace crdsync {
namespace {

constexpr std::size_t kClustersAtOnce = 8;
// Without this, a dead cluster would keep the whole report waiting until --timeout.
constexpr Duration kFirstAnswer = std::chrono::seconds(10);

void requireAnswer(const Context& context) {
  context.reader.refreshCredentials(context.stop);
  within(kFirstAnswer, context.stop, [&](const std::stop_token& limited) {
    retryTransient(context.clock, limited, [&] { context.reader.serverVersion(limited); });
    return true;
  });
}

FleetReport onEachCluster(const std::vector<ClusterOptions>& clusters, Report::Kind kind,
                          const Options& options, const std::stop_token& stop,
                          const std::function<Report(const Context&)>& work) {
  FleetReport fleet{std::vector<Report>(clusters.size())};
  parallelFor(clusters.size(), kClustersAtOnce, [&](std::size_t index) {
    Report& report = fleet.clusters[index];
    std::string name = clusters[index].context;
    try {
      Session session(kube::loadConfig(clusters[index]));
      name = session.name();
      session.oneShot(options, stop, [](const Context& context) {
        requireAnswer(context);
        return true;
      });
      report = session.wired(options, stop, work);
    } catch (const Error& error) {
      throwIfStopped(stop);
      report = {.kind = kind, .errors = {error.what()}, .cluster = name};
    }
  });
  return fleet;
}

}  // namespace

FleetReport diffFleet(const std::vector<ClusterOptions>& clusters, const Source& source,
                      const Options& options, const std::stop_token& stop) {
  // Standard input can be read only once. A chart, though, depends on the cluster's release and namespace.
  std::optional<Revision> forAll;
  std::mutex reading;
  const auto revisionFor = [&](const Context& context) {
    const std::scoped_lock lock(reading);
    if (forAll) return *forAll;
    Revision revision = commands::readSource(context, source, source::RevisionReader::Purpose::Showing);
    if (!revision.hasChart && revision.releases.empty()) forAll = revision;
    return revision;
  };
  return onEachCluster(clusters, Report::Kind::Diff, options, stop, [&](const Context& context) {
    return commands::diff(context, source::traitsOf(source), revisionFor(context));
  });
}

FleetReport auditFleet(const std::vector<ClusterOptions>& clusters, const std::vector<std::string>& crdNames,
                       const Options& options, const std::stop_token& stop) {
  return onEachCluster(clusters, Report::Kind::Audit, options, stop,
                       [&](const Context& context) { return commands::audit(context, crdNames); });
}

}  // namespace crdsync
