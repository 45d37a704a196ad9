#include "agent/drift_watch.h"

#include "core/log.h"
#include "kube/watch.h"

namespace crdsync::agent {
namespace {

// Each watch costs a thread and a connection. Beyond one namespace, one covers them all, if RBAC allows.
constexpr std::size_t kMostNamespacedWatches = 1;

ObjectId idIn(const WatchScope& scope, const Json& metadata) {
  return {scope.resource.api.group, scope.kind, stringAt(metadata, "namespace"), stringAt(metadata, "name")};
}

}  // namespace

void DriftWatch::follow(const sync::WorkQueue& queue) {
  std::map<WatchScope, std::set<std::string>> namespaces;
  for (const auto& [id, entry] : queue.entries()) {
    if (entry.fingerprint) namespaces[{entry.resource, id.kind}].insert(id.ns);
  }
  std::set<WatchScope> scopes;
  for (const auto& [everywhere, names] : namespaces) {
    const std::scoped_lock lock(mutex_);
    if (names.size() > kMostNamespacedWatches && !forbiddenClusterWide_.contains(everywhere.resource)) {
      scopes.insert(everywhere);
      continue;
    }
    for (const std::string& ns : names) scopes.insert({everywhere.resource, everywhere.kind, ns});
  }
  keepOnly(scopes);
  for (const WatchScope& scope : scopes) {
    if (threads_.contains(scope)) continue;
    threads_[scope] = std::jthread([this, scope](const std::stop_token& stop) { watch(scope, stop); });
  }
}

void DriftWatch::keepOnly(const std::set<WatchScope>& scopes) {
  for (auto& [scope, thread] : threads_) {
    if (!scopes.contains(scope)) thread.request_stop();
  }
  std::erase_if(threads_, [&](const auto& entry) { return !scopes.contains(entry.first); });
}

std::string DriftWatch::list(const WatchScope& scope, const std::stop_token& stop) {
  std::map<ObjectId, Fingerprint> present;
  const auto onPage = [&](const Json& items) {
    for (const Json& item : items)
      present[idIn(scope, at(item, "metadata"))] = LiveState::of(at(item, "metadata")).fingerprint;
  };
  std::string version =
      reader_.list(scope.resource.path(scope.ns), {selector_, kube::View::Metadata}, onPage, stop);
  inbox_.post([&](Mail& mail) { mail.listings[scope] = std::move(present); });
  return version;
}

void DriftWatch::watch(const WatchScope& scope, const std::stop_token& stop) {
  const auto onEvent = [&](const kube::WatchEvent& event) {
    const auto fingerprint =
        event.deleted ? std::nullopt : std::optional(LiveState::of(at(event.object, "metadata")).fingerprint);
    for (Inbox* inbox : {&inbox_, &repairs_})
      inbox->post(
          [&](Mail& mail) { mail.sightings[idIn(scope, at(event.object, "metadata"))] = fingerprint; });
  };
  // Drift goes unseen meanwhile, so the wait stays short.
  Backoff backoff(Duration(100), std::chrono::seconds(2));
  std::optional<kube::WatchDecoder> decoder;
  bool warned = false;
  while (!stop.stop_requested()) {
    const TimePoint began = systemClock().now();
    Duration atLeast{};
    try {
      if (!decoder) decoder.emplace(list(scope, stop), onEvent);
      reader_.watch(scope.resource.path(scope.ns), {selector_, kube::View::Metadata}, *decoder, stop);
    } catch (const kube::ApiError& error) {
      decoder.reset();  // Such as a 410: the version to resume from is gone.
      atLeast = error.retryAfter();
      if (error.lacksPermission() && scope.ns.empty() && scope.resource.namespaced) {
        const std::scoped_lock lock(mutex_);
        forbiddenClusterWide_.insert(scope.resource);
        inbox_.post();
      } else if (error.lacksPermission()) {
        if (!std::exchange(warned, true))
          log::warn("{} can't be watched, so its drift is repaired only at each resync (--resync): {}",
                    scope.kind, error.what());
        atLeast = std::chrono::seconds(10);
      }
    } catch (const Error& error) {
      log::debug("the watch of {} ended: {}", scope.kind, error.what());
    }
    if (systemClock().now() > began + std::chrono::seconds(2)) backoff.reset();
    waitUntil(systemClock().now() + backoff.next(atLeast), stop);
  }
}

}  // namespace crdsync::agent
