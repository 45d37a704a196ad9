#include "sync/pass_thread.h"

#include <algorithm>
#include <utility>

namespace crdsync::sync {
namespace {

constexpr Duration kLookEvery(20);

/// Other labels and annotations can follow once the migration has ended.
bool askTheSame(const Manifest& one, const Manifest& other) {
  if (one.digest == other.digest) return true;
  return one.accepted == other.accepted && one.ifAbsent == other.ifAbsent && one.shared == other.shared &&
         at(one.body(), "spec") == at(other.body(), "spec");
}

}  // namespace

PassThread::PassThread(Executor& executor, const Context& context, std::shared_ptr<const Targets> source,
                       PlanRequest request, PassHooks hooks)
    : policy_(context.policy),
      source_(std::move(source)),
      request_(std::move(request)),
      followCaller_(context.stop, [this] { cancel(); }) {
  const Context own{context.reader, context.discovery, context.clock, policy_, stop_.get_token()};
  pass_ = std::async(std::launch::async, [this, &executor, own, called = std::move(hooks)] {
    return executor.runPass(own, request_, called);
  });
}

std::optional<Handover::Writes> PassThread::awaitEndOrHandover(const std::function<bool()>& commitWaits) {
  while (!endsWithin(kLookEvery)) {
    if (!commitWaits()) continue;
    if (auto writes = request_.handover->tryTake()) return writes;
  }
  return std::nullopt;
}

bool PassThread::awaitEnd(const std::function<bool()>& commitWaits) const {
  while (!endsWithin(kLookEvery)) {
    if (commitWaits()) return false;
  }
  return true;
}

bool PassThread::isOrphanedBy(const Targets& source) const {
  return std::ranges::any_of(kept(), [&](const auto& crd) { return !source.objects.contains(crd.first); });
}

bool PassThread::isOutdatedBy(const Targets& source) const {
  return std::ranges::any_of(kept(), [&](const auto& crd) {
    const auto wanted = source.objects.find(crd.first);
    return wanted != source.objects.end() &&
           !askTheSame(*wanted->second.manifest, *source_->objects.at(crd.first).manifest);
  });
}

}  // namespace crdsync::sync
