#include "sync/reconciler.h"

#include "core/log.h"
#include "core/parallel.h"
#include "safety/accepts.h"
#include "source/revisions.h"
#include "sync/departed_crds.h"
#include "sync/planner.h"

namespace crdsync::sync {

namespace {

bool lacksAnyOf(const Record& record, const Targets& source) {
  return std::ranges::any_of(source.objects, [&](const auto& object) {
    return !object.second.unmapped && !record.objects.contains(object.first);
  });
}

std::set<GroupVersion> apisOfObjects(const Revision& revision) {
  std::set<GroupVersion> apis;
  for (const ManifestPtr& manifest : revision.manifests) {
    if (!manifest->crd) apis.insert({manifest->id.group, manifest->version});
  }
  return apis;
}

bool changesAnything(const Plan& plan) {
  return contains(plan.steps, true, &Step::writes) ||
         std::ranges::any_of(plan.removals, [](const prune::Removal& removal) {
           return removal.way != prune::Removal::Way::Keep || removal.windsUp;
         });
}

/// The set's own Namespace is applied before there can be a record.
bool showsEarlierApplies(const Plan& plan, const SetId& set) {
  return std::ranges::any_of(plan.steps, [&](const Step& step) {
    return step.live && step.live->appliedBy(set) && step.id() != ObjectId{"", "Namespace", "", set.ns};
  });
}

}  // namespace

void Reconciler::setRevision(Revision revision) {
  attemptedCommit_ = revision.commit;
  refusal_.clear();
  incoming_ = std::move(revision);
  queue_.restartWaiting();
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
  queue_.resync();
  atRest_.clear();
  store_.expire();
  recordSchedule_.expedite();
}

void Reconciler::startOver() {
  queue_.expedite([](const WorkQueue::Entry&) { return true; });
  queue_.forgetOpenRemovals();
  atRest_.clear();
}

void Reconciler::rewire() {
  queue_.expedite([](const WorkQueue::Entry& entry) {
    return entry.manifest->crd && entry.manifest->crd->convertsByWebhook;
  });
}

TimePoint Reconciler::nextDue() const {
  const auto hasNews = [&](const auto& migration) {
    return migration->hasEnded() || servesMoreNow(*migration);
  };
  if (std::ranges::any_of(migrations_, hasNews)) return kAtOnce;
  return std::min(queue_.nextDue(), recordSchedule_.due());
}

void Reconciler::pass(const Context& context, const ReconcilerHooks& hooks) {
  // Side by side, since each is a round trip.
  parallelFor(2, incoming_ ? 2 : 1, [&](std::size_t task) {
    if (task == 0) store_.load(context);
    if (task == 1 && incoming_) context.discovery.prefetch(apisOfObjects(*incoming_), context.stop);
  });
  if (auto source = mapRevision(context)) {
    applyDue(context, std::make_shared<Targets>(std::move(*source)), hooks);
  } else {
    hooks.beforeWriting();
    finishRecord(context, [&](Record& record) {
      if (!refusal_.empty() || !fetchError_.empty())
        record.setError(refusal_.empty() ? fetchError_ : refusal_);
      if (!attemptedCommit_.empty()) record.attemptedRevision = attemptedCommit_;
    });
  }
  const std::string rebuilt = store_.takeRebuilt();
  recordRebuilt_ = !rebuilt.empty();
  if (recordRebuilt_) incidents_.noteRebuiltRecord(context.policy.set, rebuilt);
  executor_.send(context, events_);
}

std::optional<Targets> Reconciler::mapRevision(const Context& context) {
  if (incoming_) {
    try {
      Targets source = mapToResources(context, *incoming_);
      current_ = std::exchange(incoming_, std::nullopt);
      return source;
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      if (mode_ == Mode::OneShot) throw;
      refuse(std::exchange(incoming_, std::nullopt)->commit, error.what());
    }
  }
  return current_ ? std::optional(mapToResources(context, *current_)) : std::nullopt;
}

bool Reconciler::servesMoreNow(const PassThread& migration) const {
  return std::ranges::any_of(migration.kept(), [&](const auto& crd) {
    return crd.second != queue_.entries().at(crd.first).servedVersions;
  });
}

/// Takes in the migrations that have ended, after cancelling those whose CRD the source wants otherwise.
void Reconciler::collectMigrations(const Context& context, const Targets& source) {
  for (auto running = migrations_.begin(); running != migrations_.end();) {
    const Handover::Crds kept = (*running)->kept();
    const bool outdated = (*running)->isOutdatedBy(source);
    const bool ends = outdated || (*running)->hasEnded();
    // What waits for a CRD is due along with it.
    if (ends || servesMoreNow(**running)) {
      for (const auto& [crd, served] : kept) queue_.expedite(crd);
    }
    if (!ends) {
      ++running;
      continue;
    }
    const std::unique_ptr<PassThread> ended = std::move(*running);
    running = migrations_.erase(running);
    if (outdated) ended->cancel();
    const Pass pass = ended->finish();
    for (std::size_t index = 0; index < pass.plan.steps.size(); ++index) {
      const Step& step = pass.plan.steps[index];
      if (!kept.contains(step.id())) continue;
      absorb(context, step, pass.results.steps[index], pass.results.interrupted);
      // It may have drifted meanwhile.
      if (!pass.results.steps[index].outcome.retry) queue_.expedite(step.id());
    }
    queue_.expedite([](const WorkQueue::Entry& entry) {
      return stageOf(entry.manifest->id) == Stage::Interceptors && entry.outcome && entry.outcome->retry;
    });
  }
}

/// A copy, since the queue goes on changing after a handover. What is Ready is in no one's way.
StandingOf Reconciler::currentStandings() const {
  auto waiting = std::make_shared<std::map<ObjectId, StepResult>>();
  for (const auto& [id, entry] : queue_.entries()) {
    if (entry.outcome && entry.outcome->state != State::Ready)
      waiting->emplace_hint(waiting->end(), id,
                            StepResult{.outcome = *entry.outcome, .servedVersions = entry.servedVersions});
  }
  return [waiting](const ObjectId& id) {
    const auto found = waiting->find(id);
    return found == waiting->end() ? Standing()
                                   : Standing{&found->second.outcome, found->second.servedVersions};
  };
}

std::optional<Pass> Reconciler::runPass(const Context& context, std::shared_ptr<const Targets> source,
                                        PlanRequest request, PassHooks passHooks,
                                        const std::function<bool()>& commitWaits) {
  if (!commitWaits) return executor_.runPass(context, request, passHooks);
  Record::CrdsProgress progress = progressOfCrds();
  for (const Target* target : request.due) {
    if (target->id.isCrd()) progress.at(target->id).stage = Record::CrdProgress::Stage::UnderWay;
  }
  auto thread = std::make_unique<PassThread>(executor_, context, std::move(source), std::move(request),
                                             std::move(passHooks));
  const std::optional<Handover::Writes> writes = thread->awaitEndOrHandover(commitWaits);
  if (!writes) return thread->finish();
  for (const auto& [step, result] : *writes) {
    absorb(context, step, result, false);
    queue_.expedite(step.id());  // Its state may not be written yet.
  }
  for (const auto& [crd, served] : thread->kept()) queue_.leaveToMigration(crd, served);
  migrations_.push_back(std::move(thread));
  handedOver_.emplace_back(current_->commit, std::move(progress));
  recordSchedule_.restart();
  return std::nullopt;
}

void Reconciler::absorb(const Context& context, const Step& step, const StepResult& result,
                        bool interrupted) {
  // What was cut off before it wrote has nothing new to say, and would hide why the last attempt stopped.
  if (interrupted && step.writes && !result.applied() && result.outcome.action == step.outcome.action) return;
  incidents_.observe(step, result);
  queue_.absorb(step, result, context.policy.set, context.clock.now());
}

void Reconciler::applyDue(const Context& context, const std::shared_ptr<Targets>& mapped,
                          const ReconcilerHooks& hooks) {
  Targets& source = *mapped;
  collectMigrations(context, source);
  store_.rebuildIfDamaged();
  if (store_.record() != nullptr && lacksAnyOf(*store_.record(), source)) hooks.onWriteAhead();
  incidents_.follow(source, store_.record(), current_->commit);
  PlanRequest request{
      .source = source, .commit = current_->commit, .due = queue_.dueIn(source, context.clock.now())};
  for (const auto& migration : migrations_) {
    const Handover::Crds kept = migration->kept();
    std::erase_if(request.due, [&](const Target* target) { return kept.contains(target->id); });
    for (const auto& [crd, served] : kept) queue_.leaveToMigration(crd, served);
  }
  request.besideMigration = !migrations_.empty();
  request.earlier = currentStandings();
  request.record = store_.record();
  const DepartedCrds departed = request.departedCrds = uncheckedDepartures(source);
  if (context.policy.options.prune && store_.record() != nullptr)
    requestPruning(request, *store_.record(), traits_);
  if (request.bound && leaseRefusal_)
    request.bound->withoutLease =
        Outcome::failed(std::string("not pruned, since ") + leaseRefusal_->what(), leaseRefusal_->retry());

  bool recorded = false;
  const auto beforeWriting = [&](const Plan& plan) {
    if (changesAnything(plan)) hooks.onWriteAhead();
    hooks.beforeWriting();
    if (store_.record() != nullptr && !store_.exists() && showsEarlierApplies(plan, context.policy.set))
      store_.noteDeleted();
    return recorded = recordInventory(context, source, plan);
  };
  const auto afterDefinitions = [&](const Plan& plan, const Results& results) {
    if (crdsAreServed(plan, results)) hooks.onCrdsServed();
    if (!recorded) recordInventory(context, source, plan);  // Its namespace may be part of the source.
  };
  std::shared_ptr<void> meanwhile = hooks.duringPass(source);
  const std::optional<Pass> ended =
      runPass(context, mapped, std::move(request), {beforeWriting, afterDefinitions}, hooks.commitWaits);
  meanwhile.reset();
  if (!ended) return;

  const Pass& pass = *ended;
  for (std::size_t index = 0; index < pass.plan.steps.size(); ++index)
    absorb(context, pass.plan.steps[index], pass.results.steps[index], pass.results.interrupted);
  if (pass.results.interrupted) throw Cancelled();
  queue_.absorb(pass.results.removals, context.clock.now());
  for (const auto& [id, entry] : departed) noteDeparture(id, pass.plan);
  finishRecord(context, [&](Record& record) {
    for (const prune::Removal& removal : pass.results.removals) {
      if (removal.way == prune::Removal::Way::Forget) record.objects.erase(removal.id);
      if (removal.moved) record.objects[removal.id] = {removal.version, removal.file, true};
    }
    listObjects(record, source);
    for (const auto& [id, entry] : queue_.entries()) {
      if (!entry.ranAs.empty() && record.objects.contains(id)) record.objects.at(id).ranAs = entry.ranAs;
    }
    describeState(record);
  });
  handedOver_.clear();
}

DepartedCrds Reconciler::uncheckedDepartures(const Targets& source) {
  DepartedCrds departed;
  if (store_.record() != nullptr && !traits_.isPartOfSet)
    departed = departedCrds(*store_.record(), source, traits_.description);
  std::erase_if(atRest_, [&](const ObjectId& id) { return departed.erase(id) == 0; });
  return departed;
}

void Reconciler::noteDeparture(const ObjectId& crd, const Plan& plan) {
  const auto removal = std::ranges::find(plan.removals, crd, &prune::Removal::id);
  if (removal == plan.removals.end()) queue_.forgetOpenRemoval(crd);
  if (removal == plan.removals.end() || !removal->windsUp) atRest_.insert(crd);
}

// Before the objects are written, so that a crash orphans none of them; and before any is deleted.
bool Reconciler::recordInventory(const Context& context, const Targets& source, const Plan& plan) {
  const Record* record = store_.record();
  if (record == nullptr) return false;
  // Another agent that takes over in mid-pass must find out that its own commit is out of date.
  const bool announcesCommit = mode_ == Mode::Agent && record->enforcedRevision != current_->commit;
  const bool needed = std::ranges::any_of(plan.steps, [&](const Step& step) {
    return step.writes && (announcesCommit || !record->objects.contains(step.id()));
  });
  if (!needed && plan.removals.empty()) return true;
  return executor_.updateRecord(context, store_, [&](Record& changed) { listObjects(changed, source); });
}

void Reconciler::listObjects(Record& record, const Targets& source) const {
  record.setSource(traits_.description);
  record.attemptedRevision = attemptedCommit_;
  record.enforcedRevision = current_->commit;
  for (const auto& [id, target] : source.objects) {
    const Manifest& manifest = *target.manifest;
    if (target.unmapped) continue;
    Record::Entry& entry = record.objects[id];
    entry = {manifest.version, manifest.file, true, manifest.neverPrune, manifest.expires ? entry.ranAs : ""};
  }
  const auto leaving = leavingObjects(record, source, traits_);
  for (const auto& [id, entry] : leaving) record.objects[id].listed = false;
  if (leaving.empty()) record.settledSource = traits_.description;
  record.settledSize =
      leaving.empty() ? record.objects.size() : std::min(record.settledSize, record.objects.size());
}

void Reconciler::describeState(Record& record) const {
  record.setError(refusal_.empty() ? fetchError_ : refusal_);
  const auto earlier = std::exchange(record.problems, {});
  const auto note = [&](const ObjectId& id, const std::string& version, const std::string& file,
                        const Outcome& outcome) {
    if (outcome.state == State::Ready) return;
    const bool awaitsWebhook = outcome.state == State::Pending && outcome.blockedByWebhook;
    const auto before = earlier.find(id);
    const bool lasts = before != earlier.end() && !before->second.awaitsWebhook;
    record.addProblem(id,
                      {version, file, outcome.state, outcome.message,
                       lasts ? before->second.since : current_->commit, awaitsWebhook},
                      outcome.findings);
  };
  for (const bool crds : {true, false}) {
    for (const auto& [id, entry] : queue_.entries()) {
      if (entry.outcome && id.isCrd() == crds)
        note(id, entry.manifest->version, entry.manifest->file, *entry.outcome);
    }
  }
  Record::Served served{.source = source::sourceIdentity(traits_, *current_)};
  bool allServed = true;
  for (const auto& [id, entry] : queue_.entries()) {
    if (entry.servedVersions) served.crds[id.name] = *entry.servedVersions;
    allServed = allServed && (!id.isCrd() || entry.servedVersions);
  }
  for (const auto& [id, removal] : queue_.removals())
    note(id, removal.version, removal.file, removal.outcome);
  for (const auto& [commit, crds] : handedOver_) record.markPassed(commit, crds);
  record.markPassed(current_->commit, progressOfCrds());
  if (record.problems.empty()) record.appliedRevision = current_->commit;
  if (allServed) record.markServed(std::move(served));
}

Record::CrdsProgress Reconciler::progressOfCrds() const {
  using CrdStage = Record::CrdProgress::Stage;
  const auto stageAfter = [](const Outcome& outcome) {
    if (outcome.state == State::Pending)
      return outcome.blockedByWebhook ? CrdStage::Applied : CrdStage::UnderWay;
    return outcome.state == State::Ready ? CrdStage::Applied : CrdStage::Blocked;
  };
  Record::CrdsProgress crds;
  for (const auto& [id, entry] : queue_.entries()) {
    if (id.isCrd())
      crds[id] = {entry.outcome ? stageAfter(*entry.outcome) : CrdStage::UnderWay, entry.manifest};
  }
  for (const auto& [id, removal] : queue_.removals()) {
    if (id.isCrd() && removal.outcome.state != State::Ready) crds[id] = {CrdStage::Blocked};
  }
  return crds;
}

void Reconciler::finishRecord(const Context& context, const std::function<void(Record&)>& change) {
  recordSchedule_.expedite();  // In case this throws.
  const bool saved = executor_.updateRecord(context, store_, change);
  recordSchedule_.after(saved ? Outcome() : Outcome::failed("", Retry::Later), mode_, context.clock.now());
}

bool Reconciler::crdsAreServed(const Plan& plan, const Results& results) const {
  std::map<ObjectId, bool> open;
  for (const auto& [id, entry] : queue_.entries()) {
    if (id.isCrd()) open[id] = entry.servedVersions || (entry.outcome && entry.outcome->blockedByWebhook);
  }
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    const StepResult& result = results.steps[index];
    if (plan.steps[index].id().isCrd())
      open[plan.steps[index].id()] = result.servedVersions || result.outcome.blockedByWebhook;
  }
  return std::ranges::all_of(open, [](const auto& crd) { return crd.second; });
}

bool Reconciler::inSync() const {
  const auto isReady = [](const auto& entry) {
    return entry.second.outcome && entry.second.outcome->state == State::Ready;
  };
  const auto isSettled = [](const auto& removal) { return removal.second.outcome.state == State::Ready; };
  return current_ && !incoming_ && refusal_.empty() && fetchError_.empty() && recordIsSound() &&
         !recordRebuilt_ && std::ranges::all_of(queue_.entries(), isReady) &&
         std::ranges::all_of(queue_.removals(), isSettled);
}

Report Reconciler::report(const Policy& policy) const {
  Report report{.revision = revision() != nullptr ? revision()->commit : "", .objects = queue_.report()};
  if (current_) report.warnings = safety::unusedAccepts(report.objects, *current_, policy.options.accept);
  std::ranges::move(safety::cautions(report.objects), std::back_inserter(report.warnings));
  if (!store_.problem().empty()) {
    report.warnings.push_back(store_.problem() +
                              (policy.options.prune ? ". Nothing is pruned without the record" : ""));
  }
  if (leaseRefusal_ && leaseRefusal_->retry() != Retry::Soon)
    report.warnings.push_back(std::string(leaseRefusal_->what()) +
                              ". Without the Lease, two runs of the set may write at the same time");
  return report;
}

}  // namespace crdsync::sync
