#include "agent/repair_lane.h"

#include "core/log.h"

namespace crdsync::agent {
namespace {

constexpr Duration kSlowPass(700);
// Whether another controller contests an object is for the reconciler to find out.
constexpr int kMostRepairs = 3;

/// Its own kind may be what the pass is stuck on.
bool needsWebhook(const Targets& source, const ObjectId& id) {
  const Target* crd = source.crdOf(id);
  return crd != nullptr && crd->manifest->crd->convertsByWebhook;
}

}  // namespace

RepairLane::RepairLane(const Context& context, sync::Executor& executor, const Targets& source,
                       const sync::WorkQueue& queue, std::string commit, Inbox& sightings,
                       std::function<void(const std::stop_token&)> beforeWriting)
    : executor_(executor),
      source_(source),
      commit_(std::move(commit)),
      sightings_(sightings),
      beforeWriting_(std::move(beforeWriting)) {
  for (const auto& [id, entry] : queue.entries()) {
    const bool ready = entry.fingerprint && entry.outcome && entry.outcome->state == State::Ready;
    if (ready && !entry.manifest->expires && !needsWebhook(source, id))
      settled_.emplace_hint(settled_.end(), id, Settled{*entry.fingerprint});
  }
  sightings_.take(sync::kAtOnce, {});  // The pass has these.
  thread_ =
      std::jthread([this, context](std::stop_token passEnded) { run(context.until(std::move(passEnded))); });
}

void RepairLane::run(const Context& context) {
  for (waitUntil(context.clock.now() + kSlowPass, context.stop); !context.stop.stop_requested();) {
    const Mail mail = sightings_.take(context.clock.now() + std::chrono::hours(1), context.stop);
    std::vector<const Target*> due;
    for (const auto& [id, fingerprint] : mail.sightings) {
      const auto known = settled_.find(id);
      if (known == settled_.end() || known->second.fingerprint == fingerprint ||
          known->second.repairs == kMostRepairs)
        continue;
      due.push_back(&source_.objects.at(id));
    }
    try {
      if (!due.empty()) repair(context, std::move(due));
    } catch (const std::exception& error) {
      log::debug("a repair is left to the next pass: {}", error.what());
    }
  }
}

void RepairLane::repair(const Context& context, std::vector<const Target*> due) {
  const auto confirm = [&](const sync::Plan&) {
    beforeWriting_(context.stop);
    return false;
  };
  const sync::Pass pass = executor_.runPass(
      context, {.source = source_, .commit = commit_, .due = std::move(due), .onlyQuickSteps = true},
      {confirm});
  for (std::size_t index = 0; index < pass.plan.steps.size(); ++index) {
    const ObjectId& id = pass.plan.steps[index].id();
    const StepResult& result = pass.results.steps[index];
    Settled& settled = settled_.at(id);
    if (result.live) settled.fingerprint = result.live->fingerprint;
    if (!result.applied()) continue;
    ++settled.repairs;
    log::info("{} restored to its manifest", id.text());
  }
}

}  // namespace crdsync::agent
