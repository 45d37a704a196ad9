#include "engine/reconciler.h"

#include "core/log.h"
#include "engine/feed.h"
#include "engine/locate.h"
#include "plan/holds.h"

namespace crdsync::engine {

void Reconciler::setRevision(Revision revision) {
  attemptedCommit_ = revision.commit;
  refusal_.clear();
  incoming_ = std::move(revision);
  ledger_.restartWaiting();
  recordSchedule_.restart();
}

void Reconciler::refuse(const std::string& commit, const std::string& why) {
  if (commit == attemptedCommit_ && why == refusal_) return;
  log::error("{} is refused: {}", commit.empty() ? "the source" : "revision " + commit, why);
  attemptedCommit_ = commit;
  refusal_ = why;
  recordSchedule_.restart();
}

void Reconciler::setFetchError(const std::string& why) {
  if (std::exchange(fetchError_, why) != why) recordSchedule_.restart();
}

void Reconciler::resync() {
  ledger_.expedite([](const Ledger::Entry&) { return true; });
  recordSchedule_.expedite();
}

void Reconciler::rewire() {
  ledger_.expedite([](const Ledger::Entry& entry) {
    return entry.manifest->crd && entry.manifest->crd->convertsByWebhook;
  });
}

TimePoint Reconciler::nextDue() const { return std::min(ledger_.nextDue(), recordSchedule_.due()); }

void Reconciler::pass(const Context& context, const PassHooks& hooks) {
  store_.load(context);
  if (auto source = locateRevision(context)) {
    applyDue(context, *source, hooks);
  } else {
    hooks.beforeWriting();
    finishRecord(context, [&](plan::Record& record) {
      if (!refusal_.empty() || !fetchError_.empty())
        record.setError(refusal_.empty() ? fetchError_ : refusal_);
      if (!attemptedCommit_.empty()) record.attemptedRevision = attemptedCommit_;
    });
  }
  events_.send(context);
}

std::optional<Locations> Reconciler::locateRevision(const Context& context) {
  if (incoming_) {
    try {
      Locations source = locate(context, *incoming_);
      current_ = std::exchange(incoming_, std::nullopt);
      return source;
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      if (mode_ == Mode::OneShot) throw;
      refuse(std::exchange(incoming_, std::nullopt)->commit, error.what());
    }
  }
  return current_ ? std::optional(locate(context, *current_)) : std::nullopt;
}

void Reconciler::applyDue(const Context& context, Locations& source, const PassHooks& hooks) {
  const PlanRequest request{
      .source = source,
      .traits = traits_,
      .due = ledger_.dueIn(source, context.clock.now()),
      .record = store_.record(),
      .earlier = [&](const ObjectId& id) { return ledger_.outcomeOf(id); },
      .wasServed = [&](const ObjectId& id) { return ledger_.entries().at(id).servedVersions.has_value(); }};
  std::shared_ptr<void> meanwhile = hooks.duringPass(source);
  Plan plan = makePlan(context, request);
  hooks.beforeWriting();
  const bool recorded = recordInventory(context, source, plan);
  if (!recorded) plan.deletions.clear();
  const auto afterDefinitions = [&] {
    if (crdsAreServed(plan)) hooks.onCrdsServed();
    if (!recorded) recordInventory(context, source, plan);  // Its namespace may be part of the source.
  };
  try {
    executor_.execute(context, plan, request, current_->commit, afterDefinitions);
  } catch (const Cancelled&) {
    for (const Work& work : plan.work) {
      // A resumed retirement has nothing new to say, and would hide why the last one stopped.
      if ((work.wrote && !work.resumed) || !work.step.writes)
        ledger_.absorb(work, context.policy.set, context.clock.now());
    }
    throw;
  }
  meanwhile.reset();
  for (const Work& work : plan.work) ledger_.absorb(work, context.policy.set, context.clock.now());
  ledger_.absorb(plan.deletions, context.clock.now());
  finishRecord(context, [&](plan::Record& record) {
    for (const auto& [removal, resource] : plan.deletions) {
      if (removal.way == plan::Removal::Way::Forget) record.objects.erase(removal.id);
      if (removal.moved) record.objects[removal.id] = {removal.version, removal.file, true};
    }
    listObjects(record, source);
    describeState(record);
  });
}

// Before the objects are written, so that a crash orphans none of them; and before any is deleted.
bool Reconciler::recordInventory(const Context& context, const Locations& source, const Plan& plan) {
  const plan::Record* record = store_.record();
  if (record == nullptr) return false;
  // Another agent that takes over in mid-pass must find out that its own commit is out of date.
  const bool announcesCommit = mode_ == Mode::Agent && record->enforcedRevision != current_->commit;
  const bool needed = std::ranges::any_of(plan.work, [&](const Work& work) {
    return work.step.writes && (announcesCommit || !record->objects.contains(work.id()));
  });
  if (!needed && plan.deletions.empty()) return true;
  return store_.update(context, [&](plan::Record& changed) { listObjects(changed, source); });
}

void Reconciler::listObjects(plan::Record& record, const Locations& source) const {
  record.source = traits_.description;
  record.attemptedRevision = attemptedCommit_;
  record.enforcedRevision = current_->commit;
  for (const auto& [id, located] : source.objects) {
    const Manifest& manifest = *located.target.manifest;
    if (located.resource) record.objects[id] = {manifest.version, manifest.file, true, manifest.neverPrune};
  }
  const auto leaving = leavingObjects(record, source, traits_);
  for (const auto& [id, entry] : leaving) record.objects[id].listed = false;
  if (leaving.empty()) record.settledSource = traits_.description;
  record.settledSize =
      leaving.empty() ? record.objects.size() : std::min(record.settledSize, record.objects.size());
}

void Reconciler::describeState(plan::Record& record) const {
  record.setError(refusal_.empty() ? fetchError_ : refusal_);
  record.problems.clear();
  plan::Record::Served served{.source = sourceIdentity(traits_, *current_)};
  bool allServed = true;
  for (const auto& [id, entry] : ledger_.entries()) {
    if (entry.outcome && entry.outcome->state != State::Ready) {
      record.addProblem(
          id, {entry.manifest->version, entry.manifest->file, entry.outcome->state, entry.outcome->message});
    }
    if (entry.servedVersions) served.crds[id.name] = *entry.servedVersions;
    allServed = allServed && (!id.isCrd() || entry.servedVersions);
  }
  for (const auto& [id, removal] : ledger_.removals()) {
    if (removal.outcome.state != State::Ready) {
      record.addProblem(id, {removal.version, removal.file, removal.outcome.state, removal.outcome.message});
    }
  }
  if (record.problems.empty()) record.appliedRevision = current_->commit;
  if (allServed) record.markServed(std::move(served));
}

void Reconciler::finishRecord(const Context& context, const std::function<void(plan::Record&)>& change) {
  recordSchedule_.expedite();  // In case this throws.
  const bool saved = store_.update(context, change);
  recordSchedule_.after(saved ? plan::Outcome() : plan::Outcome::failed("", Retry::Later), mode_,
                        context.clock.now());
}

bool Reconciler::crdsAreServed(const Plan& plan) const {
  std::map<ObjectId, bool> open;
  for (const auto& [id, entry] : ledger_.entries()) {
    if (id.isCrd()) open[id] = entry.servedVersions || entry.awaitsWebhook;
  }
  for (const Work& work : plan.work) {
    if (work.id().isCrd()) open[work.id()] = work.served || work.step.awaitsWebhook;
  }
  return std::ranges::all_of(open, [](const auto& crd) { return crd.second; });
}

bool Reconciler::inSync() const {
  const auto isReady = [](const auto& entry) {
    return entry.second.outcome && entry.second.outcome->state == State::Ready;
  };
  const auto isSettled = [](const auto& removal) { return removal.second.outcome.state == State::Ready; };
  return current_ && !incoming_ && refusal_.empty() && fetchError_.empty() &&
         std::ranges::all_of(ledger_.entries(), isReady) &&
         std::ranges::all_of(ledger_.removals(), isSettled);
}

Report Reconciler::report(const plan::Policy& policy) const {
  Report report{.revision = revision() != nullptr ? revision()->commit : "", .objects = ledger_.report()};
  if (current_) report.warnings = plan::unusedAccepts(report.objects, *current_, policy.options.accept);
  if (!store_.problem().empty()) {
    report.warnings.push_back(store_.problem() +
                              (policy.options.prune ? ". Nothing is pruned without it" : ""));
  }
  return report;
}

}  // namespace crdsync::engine
