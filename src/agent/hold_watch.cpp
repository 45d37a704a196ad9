#include "agent/hold_watch.h"

#include <algorithm>
#include <memory>
#include <optional>
#include "core/log.h"

namespace crdsync::agent {

namespace {

constexpr std::chrono::seconds kCalmsDownIn(10);

/// The keys of a finding's path, up to its first list or map.
FieldPath fieldOf(const Finding& finding) {
  return FieldPath::ofKeys(finding.path.substr(0, finding.path.find_first_of("[*")));
}

/// What shows an edit of the field: its value, or the generation where it has none.
Json stateOf(const Json& object, const FieldPath& field) {
  const Json* value = field.isRoot() ? nullptr : valueAt(object, field);
  return value != nullptr ? Json::array({*value}) : at(object, "metadata", "generation");
}

/// Nothing if the hold may also end by something else: a webhook, or a write or deletion of our own.
std::optional<HoldWatch::Witness> witnessOf(const sync::WorkQueue& queue,
                                            const sync::WorkQueue::Entry& entry) {
  const auto& crd = entry.manifest->crd;
  if (!crd || crd->convertsByWebhook || !entry.outcome || entry.outcome->state != State::Held ||
      entry.outcome->retry != Retry::Later || entry.outcome->retryAfter > Duration())
    return std::nullopt;
  for (const Finding& finding : entry.outcome->findings) {
    if (!finding.holds() || !finding.affected || finding.impact != Impact::Harmful) continue;
    for (const std::string& name : finding.affected->objects) {
      const std::size_t slash = name.find('/');
      ObjectId id{crd->group, crd->kind, slash == std::string::npos ? "" : name.substr(0, slash),
                  name.substr(slash + 1)};
      if (!queue.entries().contains(id) && !queue.removals().contains(id)) return {{id, fieldOf(finding)}};
    }
  }
  return std::nullopt;
}

}  // namespace

TimePoint HoldWatch::follow(sync::WorkQueue& queue) {
  std::erase_if(holds_, [&](const auto& hold) {
    return !queue.entries().contains(hold.first) ||
           witnessOf(queue, queue.entries().at(hold.first)) != hold.second.witness;
  });
  const TimePoint now = context_.clock.now();
  TimePoint next = sync::kNever;
  for (const auto& [crd, entry] : queue.entries()) {
    const std::optional<Witness> witness = witnessOf(queue, entry);
    if (!witness) continue;
    const auto [found, isNew] = holds_.try_emplace(crd);
    Hold& hold = found->second;
    if (isNew) {
      hold.witness = *witness;
      hold.mayJudgeChangeAt = hold.mayJudgeEditAt = now + std::chrono::seconds(1);
      hold.witnessThread = std::jthread(
          [this, &hold](const std::stop_token& stop) { keepWatching(hold, hold.witness.id, stop); });
      hold.crdThread = std::jthread(
          [this, &hold, id = crd](const std::stop_token& stop) { keepWatching(hold, id, stop); });
    }
    const TimePoint due = hold.edited ? hold.mayJudgeEditAt : hold.mayJudgeChangeAt;
    // Whatever is seen from here on is news to the judgement that follows.
    if (now >= due && hold.changed.exchange(false)) {
      if (hold.edited.exchange(false)) {
        if (now > due + kCalmsDownIn) hold.afterEdits.reset();
        hold.mayJudgeEditAt = now + hold.afterEdits.next();
      }
      hold.mayJudgeChangeAt = now + hold.afterChanges.next();
      queue.expedite(crd);
    } else if (hold.watching == 2) {
      queue.suspend(crd);
    }
    if (hold.changed) next = std::min(next, due);
  }
  return next;
}

void HoldWatch::keepWatching(Hold& hold, const ObjectId& id, const std::stop_token& stop) {
  Backoff backoff(std::chrono::seconds(1), std::chrono::minutes(5));
  while (!stop.stop_requested()) {
    try {
      watch(hold, id, stop);
    } catch (const Error& error) {
      log::debug("the watch of {} ended: {}", id.text(), error.what());
    }
    waitUntil(context_.clock.now() + backoff.next(), stop);
  }
}

void HoldWatch::watch(Hold& hold, const ObjectId& id, const std::stop_token& stop) {
  const auto resource = id.isCrd() ? kube::Resource::crds()
                                   : context_.discovery.findInAnyVersion({id.group, ""}, id.kind, stop);
  if (!resource) return;
  const FieldPath field = id.isCrd() ? FieldPath() : hold.witness.field;
  const kube::ListOptions options{.view = field.isRoot() ? kube::View::Metadata : kube::View::Full,
                                  .fieldSelector = "metadata.name=" + id.name};
  const auto tell = [&](bool edited) {
    if (edited) hold.edited = true;
    hold.changed = true;
    inbox_.post();
  };
  Json state;
  const auto onPage = [&](const Json& items) {
    for (const Json& item : items) state = stateOf(item, field);
  };
  kube::WatchDecoder decoder(context_.reader.list(resource->path(id.ns), options, onPage, stop),
                             [&](const kube::WatchEvent& event) {
                               const Json latest = stateOf(event.object, field);
                               tell(event.deleted || std::exchange(state, latest) != latest);
                             });
  // What happened before the watch began, and what happens after it ends, is unknown.
  std::shared_ptr<void> whileOpen;
  decoder.onOpen = [&] {
    if (whileOpen) return;
    tell(state.is_null());
    ++hold.watching;
    whileOpen = std::shared_ptr<void>(&hold, [&](void*) {
      --hold.watching;
      tell(false);
    });
  };
  // The server ends a watch early when it replaces the CRD's handler, or shuts down.
  for (TimePoint began; context_.clock.now() > began + std::chrono::seconds(1);) {
    began = context_.clock.now();
    context_.reader.watch(resource->path(id.ns), options, decoder, stop);
  }
}

}  // namespace crdsync::agent
