#include "sync/pass_thread.h"

#include <algorithm>
#include <utility>

namespace crdsync::sync {
namespace {

constexpr Duration kLookEvery(20);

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

bool PassThread::isOutdatedBy(const Targets& source) const {
  return std::ranges::any_of(kept(), [&](const auto& crd) {
    if (!source.objects.contains(crd.first)) return true;
    const Manifest& wanted = *source.objects.at(crd.first).manifest;
    const Manifest& begun = *source_->objects.at(crd.first).manifest;
    return wanted.digest != begun.digest && digestOfChange(wanted) != digestOfChange(begun);
  });
}

}  // namespace crdsync::sync
