#include "sync/events.h"

#include <cctype>

#include "core/encoding.h"
#include "core/log.h"
#include "core/parallel.h"
#include "core/text.h"

namespace crdsync::sync {
namespace {

// A first install of thousands of objects should not double its writes, nor crowd out the warnings.
constexpr std::size_t kEventsPerPass = 200;
constexpr std::size_t kEventBytes = 1000;
constexpr std::chrono::seconds kEventsTimeout(5);

}  // namespace

void Events::add(const ObjectId& id, const std::string& version, const std::optional<LiveState>& live,
                 const Outcome& outcome, const std::string& detail) {
  std::string reason(toString(outcome.action));
  reason[0] = static_cast<char>(std::toupper(reason[0]));
  queue(outcome.state == State::Failed || outcome.state == State::Held, id, version, live, reason, detail);
}

void Events::warn(const ObjectId& id, const std::string& version, const std::optional<LiveState>& live,
                  const std::string& reason, const std::string& detail) {
  queue(true, id, version, live, reason, detail);
}

void Events::queue(bool warning, const ObjectId& id, const std::string& version,
                   const std::optional<LiveState>& live, const std::string& reason,
                   const std::string& detail) {
  std::vector<Json>& events = warning ? warnings_ : normal_;
  if (events.size() == kEventsPerPass) return;
  const std::string now = formatTimestamp(std::chrono::system_clock::now());
  events.push_back(
      {{"apiVersion", "v1"},
       {"kind", "Event"},
       // The server takes the Events of cluster-scoped objects in this namespace alone.
       {"metadata", {{"name", "crdsync." + randomHex(10)}, {"namespace", id.ns.empty() ? "default" : id.ns}}},
       {"involvedObject",
        {{"apiVersion", GroupVersion{id.group, version}.text()},
         {"kind", id.kind},
         {"namespace", id.ns},
         {"name", id.name},
         {"uid", live ? live->uid : ""}}},
       {"type", warning ? "Warning" : "Normal"},
       {"reason", reason},
       {"message", abridge(escapeUnprintable(detail), kEventBytes)},
       {"source", {{"component", "crdsync"}}},
       {"firstTimestamp", now},
       {"lastTimestamp", now},
       {"count", 1}});
}

void Events::send(const Context& context, kube::Writer& writer) {
  std::vector<Json> events = std::exchange(warnings_, {});
  for (Json& event : std::exchange(normal_, {})) events.push_back(std::move(event));
  if (events.empty()) return;
  const Deadline deadline(kEventsTimeout, context.stop);
  std::mutex failureMutex;
  parallelFor(events.size(), kCrdWritesInFlight, [&](std::size_t index) {
    try {
      const std::string& ns = stringAt(events[index], "metadata", "namespace");
      writer.create(kube::Resource::core("events").path(ns), events[index], deadline.token());
    } catch (const Error& error) {
      const std::scoped_lock lock(failureMutex);
      if (!context.stop.stop_requested() && !std::exchange(failureLogged_, true)) {
        log::warn("an Event was not recorded: {}", error.what());
      }
    }
  });
}

}  // namespace crdsync::sync
