#include "set/serving.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "core/backoff.h"
#include "core/log.h"

namespace crdsync {
namespace {

// Reading a CRD's conditions means reading all of it, so that is done only when waiting leads nowhere.
constexpr Duration kFirstDiagnosis(400);
// Discovery and the request handlers learn of a CRD's change separately. A rewrite through a handler that
// has not yet would store nothing new, and we would trim a version that is still in use.
constexpr std::chrono::seconds kHandlersCatchUp(1);
constexpr std::chrono::seconds kLongestSwitch(30);

/// Discovery at one moment, read as it is needed.
class DiscoveryRound {
 public:
  explicit DiscoveryRound(const Context& context) : context_(context) {}

  void readAhead(const std::vector<AwaitedCrd>& crds) {
    std::set<GroupVersion> apis;
    for (const AwaitedCrd& crd : crds) {
      for (const std::string& version : crd.served ? std::vector<std::string>() : crd.info.servedVersions())
        apis.insert({crd.info.group, version});
    }
    loaded_ = context_.discovery.loadMany(apis, context_.stop);
  }

  bool serves(const schema::Crd& crd) {
    const std::vector<std::string> versions = crd.servedVersions();
    return !versions.empty() && std::ranges::all_of(versions, [&](const std::string& version) {
      return std::ranges::any_of(kindsIn({crd.group, version}), [&](const kube::ServedKind& served) {
        // After a clash, an established CRD is still served under its earlier names.
        return served.resource.plural == crd.plural && (crd.kind.empty() || served.kind == crd.kind) &&
               std::ranges::all_of(crd.shortNames,
                                   [&](const auto& name) { return contains(served.shortNames, name); });
      });
    });
  }

 private:
  const std::vector<kube::ServedKind>& kindsIn(const GroupVersion& api) {
    const auto known = loaded_.find(api);
    return known != loaded_.end() ? known->second
                                  : loaded_[api] = context_.discovery.load(api, context_.stop);
  }

  const Context& context_;
  std::map<GroupVersion, std::vector<kube::ServedKind>> loaded_;
};

void diagnose(const Context& context, AwaitedCrd& crd) {
  const Json live =
      context.reader.get(kube::Resource::crds().path("", crd.name), context.stop).value_or(nullptr);
  for (const Json& condition : at(live, "status", "conditions")) {
    const std::string& type = stringAt(condition, "type");
    const std::string& status = stringAt(condition, "status");
    if (type == "NamesAccepted" && status == "False")
      crd.conflict = "its names conflict: " + stringAt(condition, "message");
    if (type == "Established") crd.installing = stringAt(condition, "reason") == "Installing";
    if (type == "Established" && status == "True" && crd.info.servedVersions().empty()) crd.served = true;
  }
}

bool isWaiting(const AwaitedCrd& crd) { return !crd.served && crd.conflict.empty(); }

}  // namespace

void awaitServed(const Context& context, std::vector<AwaitedCrd>& crds, Duration patience) {
  log::Progress progress("waiting for discovery", crds.size());
  Backoff polling(Duration(5), Duration(100));
  TimePoint lastArrival = context.clock.now();
  Duration diagnoseAfter = std::min(kFirstDiagnosis, patience);
  while (true) {
    const Duration quiet = std::chrono::duration_cast<Duration>(context.clock.now() - lastArrival);
    const bool thorough = quiet >= diagnoseAfter;
    DiscoveryRound round(context);
    if (patience == Duration()) round.readAhead(crds);
    std::size_t arrived = 0;
    for (AwaitedCrd& crd : crds) {
      if (!isWaiting(crd)) continue;
      crd.served = round.serves(crd.info);
      if (!crd.served && !thorough) break;  // The server is busy enough; all must come anyway.
      if (!crd.served) diagnose(context, crd);
      if (!isWaiting(crd)) ++arrived;
    }
    progress.advance(arrived);
    if (std::ranges::none_of(crds, isWaiting) || (thorough && quiet >= patience)) return;
    if (thorough) diagnoseAfter = std::min(diagnoseAfter * 2, patience);
    if (arrived > 0) {
      lastArrival = context.clock.now();
      polling.reset();
    }
    context.clock.sleepFor(polling.next(), context.stop);
  }
}

void waitForCrds(const Context& context, const std::vector<std::string>& names,
                 std::vector<std::string>& missing) {
  missing = names;
  log::Progress progress("waiting for CRDs", names.size());
  const auto isServed = [&](const std::string& name) {
    const auto live = context.reader.get(kube::Resource::crds().path("", name), context.stop);
    if (!live || at(*live, "metadata").contains("deletionTimestamp")) return false;
    std::vector<AwaitedCrd> crd = {{name, schema::Crd::outline(*live)}};
    awaitServed(context, crd, Duration());
    if (!crd[0].conflict.empty()) throw Error(name + ": " + crd[0].conflict);
    return crd[0].served;
  };
  for (Backoff polling = Backoff::forPolling();; context.clock.sleepFor(polling.next(), context.stop)) {
    for (const std::string& name : std::vector(missing)) {
      bool served = false;
      retryTransient(context.clock, context.stop, [&] { served = isServed(name); });
      if (served) std::erase(missing, name);
      progress.advance(served ? 1 : 0);
    }
    if (missing.empty()) return;
  }
}

void awaitStorageSwitch(const Context& context, const schema::Crd& crd) {
  if (!crd.serves(crd.storageVersion()))
    throw RemoteError("its objects can't be migrated while the CRD does not serve its storage version",
                      Retry::Never);
  const std::string hash = kube::storageVersionHash({crd.group, crd.storageVersion()}, crd.kind);
  const TimePoint giveUp = context.clock.now() + kLongestSwitch;
  for (Backoff polling = Backoff::forPolling();; context.clock.sleepFor(polling.next(), context.stop)) {
    const auto served = context.discovery.load({crd.group, crd.storageVersion()}, context.stop);
    if (std::ranges::find(served, hash, &kube::ServedKind::storageVersionHash) != served.end()) break;
    if (context.clock.now() > giveUp)
      throw RemoteError("the API server's discovery does not yet show the new storage version", Retry::Soon);
  }
  context.clock.sleepFor(kHandlersCatchUp, context.stop);
}

}  // namespace crdsync
