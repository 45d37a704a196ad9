#include "agent/repair_lane.h"

#include "core/log.h"

namespace crdsync::agent {
namespace {

constexpr Duration kSlowPass(700);
// Whether another controller contests an object is for the reconciler to find out.
constexpr int kMostRepairs = 3;

/// Its own kind may be what the pass is stuck on.
bool needsWebhook(const engine::Locations& source, const ObjectId& id) {
  const auto crd = source.crdOfKind.find({id.group, id.kind});
  return crd != source.crdOfKind.end() &&
         source.objects.at(crd->second).target.manifest->crd->convertsByWebhook;
}

}  // namespace

RepairLane::RepairLane(const engine::Context& context, const engine::Locations& source,
                       const engine::Ledger& ledger, std::string commit, Inbox& sightings,
                       std::function<void(const std::stop_token&)> beforeWriting)
    : source_(source),
      commit_(std::move(commit)),
      sightings_(sightings),
      beforeWriting_(std::move(beforeWriting)) {
  for (const auto& [id, entry] : ledger.entries()) {
    const bool ready = entry.fingerprint && entry.outcome && entry.outcome->state == State::Ready;
    if (ready && !needsWebhook(source, id))
      settled_.emplace_hint(settled_.end(), id, Settled{*entry.fingerprint});
  }
  sightings_.take(engine::kAtOnce, {});  // The pass has these.
  thread_ =
      std::jthread([this, context](std::stop_token passEnded) { run(context.until(std::move(passEnded))); });
}

void RepairLane::run(const engine::Context& context) {
  for (waitUntil(context.clock.now() + kSlowPass, context.stop); !context.stop.stop_requested();) {
    const Mail mail = sightings_.take(context.clock.now() + std::chrono::hours(1), context.stop);
    std::vector<const engine::Located*> due;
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

void RepairLane::repair(const engine::Context& context, std::vector<const engine::Located*> due) {
  const engine::SourceTraits traits;
  const engine::PlanRequest request{.source = source_, .traits = traits, .due = std::move(due)};
  engine::Plan plan = engine::makePlan(context, request);
  // A migration is too long to be cut off when the pass ends.
  std::erase_if(plan.work, [](const engine::Work& work) { return !work.step.retiredVersions.empty(); });
  beforeWriting_(context.stop);
  engine::Executor().execute(context, plan, request, commit_, [] {});
  for (const engine::Work& work : plan.work) {
    Settled& settled = settled_.at(work.id());
    if (work.step.live) settled.fingerprint = work.step.live->fingerprint;
    if (!work.wrote) continue;
    ++settled.repairs;
    log::info("{} restored", work.id().text());
  }
}

}  // namespace crdsync::agent
