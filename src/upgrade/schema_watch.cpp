#include "upgrade/schema_watch.h"

#include <chrono>
#include <stop_token>
#include <utility>

#include "core/backoff.h"

namespace crdsync::upgrade {
namespace {

// The server waits this long, and then for the requests in flight, before it ends the watches of an old
// schema.
constexpr Duration kTeardownDelay(1000);
constexpr std::chrono::seconds kLongestTeardown(70);
constexpr std::chrono::seconds kLongestCacheStart(30);

std::string currentRevision(const Context& context, const kube::Resource& resource) {
  const Json page = context.reader.fetch(kube::withQuery(resource.path(), {{"limit", "1"}}), context.stop);
  return stringAt(page, "metadata", "resourceVersion");
}

}  // namespace

bool isEarlier(const std::string& revision, const std::string& other) {
  return std::pair(revision.size(), revision) < std::pair(other.size(), other);
}

void probeWatch(const Context& context, const kube::Resource& resource) {
  const TimePoint giveUp = context.clock.now() + kLongestCacheStart;
  kube::WatchDecoder decoder(currentRevision(context, resource), [](const kube::WatchEvent&) {});
  std::stop_source opened;
  decoder.onOpen = [&] { opened.request_stop(); };
  const std::stop_callback cancel(context.stop, decoder.onOpen);
  for (Backoff polling(Duration(20), Duration(500));; context.clock.sleepFor(polling.next(), context.stop)) {
    try {
      return context.reader.watch(resource.path(), {.view = kube::View::Metadata}, decoder,
                                  opened.get_token());
    } catch (const Cancelled&) {
      return throwIfStopped(context.stop);
    } catch (const kube::ApiError& error) {
      if (!error.cacheIsStarting() || error.conversionFailed() || context.clock.now() > giveUp) throw;
    }
  }
}

SchemaWatch::SchemaWatch(const Context& context, const kube::Resource& resource, kube::View view)
    : context_(context) {
  // A cache that is filled later than the revision was read would refuse that as too old.
  probeWatch(context, resource);
  thread_ = std::jthread([this, path = resource.path(), view,
                          revision = currentRevision(context, resource)](const std::stop_token& stop) {
    kube::WatchDecoder decoder(revision, [&](kube::WatchEvent event) {
      if (view == kube::View::Full) note(std::move(event));
    });
    decoder.onOpen = [&] {
      const std::scoped_lock lock(mutex_);
      open_ = true;
      changed_.notify_all();
    };
    std::exception_ptr failure;
    try {
      for (bool expired = true; expired;) {
        const TimePoint began = systemClock().now();
        context_.reader.watch(path, {.view = view}, decoder, stop);
        // Listing and backing up many objects can outlast one watch. The next goes on where it ended.
        const std::scoped_lock lock(mutex_);
        expired = !changeBegan_ && systemClock().now() - began > kube::kWatchLifetime / 2;
        if (expired) open_ = false;
      }
    } catch (const Error&) {
      failure = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    failure_ = failure;
    ended_ = systemClock().now();
    changed_.notify_all();
  });
  const std::stop_callback cancel(context.stop, [&] { thread_.request_stop(); });
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return open_ || ended_; });
  if (!open_ && failure_) std::rethrow_exception(failure_);
}

void SchemaWatch::note(kube::WatchEvent event) {
  const std::scoped_lock lock(mutex_);
  const std::string uid = stringAt(event.object, "metadata", "uid");
  if (deleting_ && (event.deleted || at(event.object, "metadata").contains("deletionTimestamp"))) {
    doomed_.insert(std::hash<std::string>()(uid));
    return;
  }
  if (event.deleted || !changeBegan_) written_.erase(uid);
  if (!event.deleted) written_[uid].push_back(std::move(event.object));
}

void SchemaWatch::expectDeletion() {
  const std::scoped_lock lock(mutex_);
  deleting_ = true;
}

bool SchemaWatch::awaitProgress() {
  const std::stop_callback cancel(context_.stop, [&] { thread_.request_stop(); });
  std::unique_lock lock(mutex_);
  const std::size_t before = doomed_.size();
  return !changed_.wait_for(lock, 2 * kTeardownDelay, [&] { return ended_.has_value(); }) &&
         doomed_.size() > before;
}

bool SchemaWatch::hasLostTrack(std::size_t most) {
  const std::scoped_lock lock(mutex_);
  return ended_ || written_.size() > most;
}

void SchemaWatch::expectEnd() {
  const std::stop_callback cancel(context_.stop, [&] { thread_.request_stop(); });
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return open_ || ended_; });
  if (ended_) throw RemoteError("the watch of its objects ended before the CRD was changed", Retry::Soon);
  changeBegan_ = systemClock().now();
}

bool SchemaWatch::awaitEnd() {
  const std::stop_callback cancel(context_.stop, [&] { thread_.request_stop(); });
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, kLongestTeardown, [&] { return ended_.has_value(); });
  return ended_ && !failure_ && *ended_ >= *changeBegan_ + kTeardownDelay;
}

std::vector<Json> SchemaWatch::takeObjects(const std::string& crdRevision) {
  const std::scoped_lock lock(mutex_);
  std::vector<Json> objects;
  for (auto& [uid, history] : std::exchange(written_, {})) {
    for (std::size_t index = 0; index < history.size(); ++index) {
      // A value that a write under the old schema removed was given up on purpose.
      const bool superseded =
          index + 1 < history.size() &&
          isEarlier(stringAt(history[index + 1], "metadata", "resourceVersion"), crdRevision);
      if (!superseded) objects.push_back(std::move(history[index]));
    }
  }
  return objects;
}

}  // namespace crdsync::upgrade
