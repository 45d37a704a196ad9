#include "sync/pass_backups.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "core/log.h"
#include "core/text.h"
#include "safety/accepts.h"
#include "safety/spending.h"
#include "sync/events.h"

namespace crdsync::sync {
namespace {

using Way = prune::Removal::Way;

bool startsDeleting(const prune::Removal& removal) {
  return removal.way == Way::Delete && !removal.live->terminating;
}

bool deletesOwnNamespace(const Plan& plan, const SetId& set) {
  return std::ranges::any_of(plan.removals, [&](const prune::Removal& removal) {
    return removal.way == Way::Delete && removal.id == ObjectId{"", "Namespace", "", set.ns};
  });
}

/// The steps that write through a version which loses values, by the name of their CRD.
std::map<std::string, std::vector<std::size_t>> lossyWrites(const Plan& plan) {
  std::map<std::string, std::vector<std::size_t>> byCrd;
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    const auto found = plan.acceptedWrites.find(plan.steps[index].id());
    if (found != plan.acceptedWrites.end() && plan.steps[index].writes)
      byCrd[stringAt(found->second.kind->live, "metadata", "name")].push_back(index);
  }
  return byCrd;
}

}  // namespace

PassBackups::PassBackups(const Context& context, kube::Writer& writer, const Plan& plan)
    : context_(context),
      plan_(plan),
      keeper_{writer, deletesOwnNamespace(plan, context.policy.set),
              [this](const backup::Notice& notice) { announce(notice); }} {}

void PassBackups::announce(const backup::Notice& notice) {
  {
    const std::scoped_lock lock(mutex_);
    BackupNote& note = notes_[notice.crd];
    std::size_t& announced = announced_[notice.note.name];
    const bool isKnown =
        notice.note.name.empty() ? note.message.ends_with(notice.note.message) : notice.objects <= announced;
    if (isKnown) return;
    announced = notice.objects;
    const bool addsToIt = !note.message.empty() && note.name != notice.note.name;
    note = {notice.note.name.empty() ? note.name : notice.note.name,
            (addsToIt ? note.message + ". Also " : "") + notice.note.message};
  }
  publishNotice(context_, keeper_.writer, notice);
}

// At once, and not at the end of the pass: a kill must not leave a loss that nothing tells of.
void publishNotice(const Context& context, kube::Writer& writer, const backup::Notice& notice) {
  log::warn("{}: {}", notice.crd.text(), notice.note.message);
  Events events;
  events.warn(notice.crd, "v1", LiveState{.uid = notice.uid},
              notice.note.name.empty() ? "NoBackup" : "BackedUp", notice.note.message);
  events.send(context, writer);
}

void PassBackups::beforeWritingObjects(Results& results) {
  for (const auto& [crdName, indexes] : lossyWrites(plan_)) {
    const auto& kind = *plan_.acceptedWrites.at(plan_.steps[indexes.front()].id()).kind;
    std::set<std::string> keys;
    for (const std::size_t index : indexes)
      keys.merge(safety::acceptedKeys(plan_.steps[index].outcome.findings));
    const std::string reason = "accepted " + listSome({keys.begin(), keys.end()}, 5) + " in a write from git";
    // It goes into the objects' results, since the CRD may have a backup of its own.
    BackupNote note;
    const backup::Keeper keeper{keeper_.writer, keeper_.namespaceGoes, [&](const backup::Notice& notice) {
                                  note = notice.note;
                                  publishNotice(context_, keeper_.writer, notice);
                                }};
    try {
      backup::Recorder recorder(context_, keeper, backup::nameFor(kind.live, kind.change), kind.live,
                                {.reason = reason});
      for (const std::size_t index : indexes) {
        for (const auto& [object, stakes] : plan_.acceptedWrites.at(plan_.steps[index].id()).views)
          recorder.add({Json::parse(object), stakes});
      }
      recorder.seal();
      if (note.name.empty()) keeper.announceUnsaved(kind.live, reason + ", which still has those values");
      const std::scoped_lock lock(mutex_);
      for (const std::size_t index : indexes) notes_[plan_.steps[index].id()] = note;
    } catch (const backup::Failure& failure) {
      for (const std::size_t index : indexes) results.steps[index].outcome.replaceWith(failure.hold());
    }
  }
}

void PassBackups::afterWritingObjects(const Results& results) {
  for (const auto& [crdName, indexes] : lossyWrites(plan_)) {
    const auto& kind = *plan_.acceptedWrites.at(plan_.steps[indexes.front()].id()).kind;
    std::set<std::string> keys;
    for (const std::size_t index : indexes) {
      if (results.steps[index].applied())
        keys.merge(safety::acceptedKeys(plan_.steps[index].outcome.findings));
    }
    safety::recordSpent(context_, keeper_.writer, crdName, kind.accepts, keys, {kind.change});
  }
}

void PassBackups::beforeRemoving(prune::Removals& removals) {
  // Any other deletion, that of a second CRD too, may take a CRD's objects along through their owners.
  if (std::ranges::count_if(removals, startsDeleting) < 2) return;
  for (prune::Removal& crd : removals) {
    if (!crd.id.isCrd() || !crd.confirmed || !startsDeleting(crd)) continue;
    aroundDeletingCrd(crd, nullptr);
    if (crd.way == Way::Delete) continue;
    Outcome waits = Outcome::held("not deleted until the objects of " + crd.id.name + " are backed up");
    waits.retry = crd.outcome.retry;
    for (prune::Removal& other : removals) {
      if (startsDeleting(other)) other.keep(waits);
    }
  }
}

void PassBackups::aroundDeletingCrd(prune::Removal& removal, const std::function<void()>& deleteCrd) {
  std::optional<upgrade::DeletionBackup> saved;
  saveObjectsOf(removal, saved);
  if (removal.way != Way::Delete || !deleteCrd) return;
  if (!saved) return deleteCrd();
  try {
    saved->follow(deleteCrd);
  } catch (const backup::Failure& failure) {
    log::error("{}: objects that were written during the CRD's deletion are not in its backup: {}",
               removal.id.text(), failure.what());
  }
}

void PassBackups::saveObjectsOf(prune::Removal& removal, std::optional<upgrade::DeletionBackup>& saved) {
  Json crd;
  try {
    crd = context_.reader.get(removal.path(), context_.stop).value_or(nullptr);
    if (!crd.is_null()) saved.emplace(context_, keeper_, crd);
  } catch (const backup::Failure& failure) {
    removal.keep(failure.hold());
  } catch (const RemoteError& error) {
    const auto* refusal = dynamic_cast<const kube::ApiError*>(&error);
    const bool passes = error.retry() == Retry::Soon && (refusal == nullptr || !refusal->conversionFailed());
    if (crd.is_null() || passes) return removal.keep(Outcome::failed(error));
    std::vector<Finding> findings = {safety::noBackupFinding(error.what())};
    const safety::StandingAccepts accepts(context_.policy, crd, safety::acceptsAnnotatedOn(crd), "");
    accepts.mark(findings);
    if (findings.front().accepted) {
      keeper_.announceUnsaved(crd, "confirmed deletion of the CRD, with no backup of its objects");
    } else {
      removal.keep(Outcome::held("not deleted: " + safety::holdMessage(findings, removal.id.name) +
                                 accepts.advice(findings)));
    }
    removal.outcome.findings = std::move(findings);
  }
}

void PassBackups::annotate(Results& results) const {
  const auto attach = [&](const ObjectId& id, Outcome& outcome) {
    if (const auto found = notes_.find(id); found != notes_.end()) outcome.backup = found->second;
  };
  for (std::size_t index = 0; index < results.steps.size(); ++index)
    attach(plan_.steps[index].id(), results.steps[index].outcome);
  for (prune::Removal& removal : results.removals) attach(removal.id, removal.outcome);
  for (std::size_t index = 0; index < results.migrations.size(); ++index)
    attach(ObjectId::ofCrd(plan_.migrations[index].crdName), results.migrations[index]);
}

}  // namespace crdsync::sync
