#include "sync/work_queue.h"

#include <fmt/format.h>

#include "core/log.h"
#include "core/text.h"
#include "set/expiring_jobs.h"
#include "ssa/local_merge.h"

namespace crdsync::sync {
namespace {

// A person may undo a repair a few times. A controller does it at once, every time.
constexpr int kRepairsBeforeBackingOff = 5;
constexpr std::chrono::seconds kRepairsAreRecentFor(30);
constexpr std::size_t kLoggedPaths = 10;

bool isChange(Action action) { return action == Action::Created || action == Action::Configured; }

bool isContested(const WorkQueue::Entry& entry) {
  return entry.recentRepairs > kRepairsBeforeBackingOff && entry.outcome &&
         entry.outcome->state == State::Pending;
}

bool differs(const Outcome& outcome, const Outcome* earlier) {
  return earlier == nullptr || earlier->state != outcome.state || earlier->message != outcome.message;
}

/// A CRD's schema is named by the fields that it describes, which is far shorter than by its own paths.
std::string describePaths(const StepResult& result) {
  std::vector<std::string> fields;
  fields.reserve(result.outcome.findings.size());
  for (const Finding& finding : result.outcome.findings)
    fields.push_back(trim(trim(finding.version + " " + finding.path) + " (" + finding.rule + ")"));
  std::vector<std::string> paths;
  for (const FieldPath& path : result.changedPaths) {
    if (fields.empty() || !path.isWithin({"spec"})) paths.push_back(path.text());
  }
  const bool cut = paths.size() == ssa::kMostChangedPaths;
  paths.insert(paths.end(), fields.begin(), fields.end());
  return listSome(paths, kLoggedPaths) + (cut ? " at least" : "");
}

std::string describeWrite(const Step& step, const StepResult& result) {
  if (result.outcome.action == Action::Created) return "created";
  if (result.changedPaths.empty()) return result.outcome.state == State::Ready ? result.outcome.message : "";
  const std::string by = step.rivals.empty() ? "" : " after a change by " + join(step.rivals, ", ");
  return fmt::format("{}{}: {}", step.drifted ? "restored" : "configured", by, describePaths(result));
}

}  // namespace

const Outcome* WorkQueue::outcomeOf(const ObjectId& id) const {
  const auto found = entries_.find(id);
  return found != entries_.end() && found->second.outcome ? &*found->second.outcome : nullptr;
}

std::vector<const Target*> WorkQueue::dueIn(Targets& source, TimePoint now) {
  std::erase_if(entries_, [&](const auto& entry) { return !source.objects.contains(entry.first); });
  std::erase_if(removals_, [&](const auto& removal) { return source.objects.contains(removal.first); });
  for (auto& [id, target] : source.objects) {
    Entry& entry = entries_[id];
    const bool unseen = !entry.outcome;
    if (!entry.manifest || entry.manifest->digest != target.manifest->digest)
      entry = {.outcome = entry.outcome};
    entry.manifest = target.manifest;
    target.mayAdopt = !entry.wasOurs;
    target.readWhole = entry.readWhole || (unseen && mode_ == Mode::Agent);
  }
  // One hold stops all pruning, so two that each wait for a prune can end only in the same pass.
  const auto isHeld = [](const Entry& entry) { return entry.outcome && entry.outcome->state == State::Held; };
  const auto isHeldAndDue = [&](const auto& entry) {
    return isHeld(entry.second) && entry.second.schedule.isRipe(now);
  };
  if (!removals_.empty() && std::ranges::any_of(entries_, isHeldAndDue)) expedite(isHeld);
  // What waits together is judged together.
  const auto isWaiting = [](const Entry& entry) {
    return entry.outcome && entry.outcome->state != State::Ready;
  };
  if (source.atomic &&
      std::ranges::any_of(entries_, [&](const auto& entry) { return entry.second.schedule.isRipe(now); }))
    expedite(isWaiting);
  const auto isDue = [&](const ObjectId& id) {
    return entries_.contains(id) && entries_.at(id).schedule.isRipe(now);
  };
  std::vector<const Target*> due;
  for (const auto& [id, target] : source.objects) {
    const Outcome* outcome = outcomeOf(id);
    const bool mayBeFreed =
        outcome != nullptr && outcome->retry && std::ranges::any_of(source.prerequisitesOf(id), isDue);
    if (isDue(id) || mayBeFreed) due.push_back(&target);
  }
  return due;
}

TimePoint WorkQueue::nextDue() const {
  TimePoint next = removals_.empty() ? kNever : removalSchedule_.due();
  for (const auto& [id, entry] : entries_) next = std::min(next, entry.schedule.due());
  return next;
}

void WorkQueue::expedite(const std::function<bool(const Entry&)>& chosen) {
  for (auto& [id, entry] : entries_) {
    if (chosen(entry)) entry.schedule.expedite();
  }
}

void WorkQueue::suspend(const ObjectId& crd) {
  for (auto& [id, entry] : entries_) {
    const bool waits = id == crd || (entry.outcome && entry.outcome->heldWith == crd.name);
    if (waits && entry.schedule.due() != kAtOnce) entry.schedule.suspend();
  }
}

void WorkQueue::leaveToMigration(const ObjectId& crd,
                                 std::optional<std::vector<std::string>> servedVersions) {
  Entry& entry = entries_.at(crd);
  entry.outcome = Outcome::pending(Action::Configured, "its objects are being migrated");
  entry.servedVersions = std::move(servedVersions);
  entry.schedule.suspend();
}

void WorkQueue::resync() {
  for (auto& [id, entry] : entries_) {
    entry.schedule.expedite();
    entry.readWhole = true;
  }
}

void WorkQueue::forgetOpenRemovals() {
  std::erase_if(removals_, [](const auto& removal) {
    return removal.second.way != prune::Removal::Way::Forget &&
           removal.second.outcome.action != Action::Deleted;
  });
}

void WorkQueue::forgetOpenRemoval(const ObjectId& id) {
  if (removals_.contains(id) && removals_.at(id).outcome.retry) removals_.erase(id);
}

void WorkQueue::restartWaiting() {
  for (auto& [id, entry] : entries_) {
    if (entry.outcome && entry.outcome->retry) entry.schedule.restart();
  }
  removalSchedule_.restart();
}

void WorkQueue::notice(const ObjectId& id, std::optional<Fingerprint> fingerprint) {
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.fingerprint == fingerprint || isContested(found->second))
    return;
  const Entry& entry = found->second;
  if (fingerprint && entry.fingerprint && fingerprint->own == entry.fingerprint->own &&
      !entry.manifest->removesKeys)
    return;
  found->second.schedule.expedite();
  found->second.readWhole = true;
}

void WorkQueue::noticeListing(const kube::Resource& resource, const std::string& ns,
                              const std::map<ObjectId, Fingerprint>& present) {
  for (const auto& [id, entry] : entries_) {
    if (entry.resource != resource || (!ns.empty() && id.ns != ns)) continue;
    const auto listed = present.find(id);
    notice(id, listed == present.end() ? std::nullopt : std::optional(listed->second));
  }
}

void WorkQueue::absorb(const Step& step, const StepResult& result, const SetId& set, TimePoint now) {
  Entry& entry = entries_.at(step.id());
  Outcome outcome = result.outcome;
  if (mode_ == Mode::Agent) backOffIfContested(step, result, entry, outcome, now);
  if (!isContested(entry) || outcome.state != State::Pending) announce(step, result, entry);
  const bool createdEarlier = entry.change && entry.change->action == Action::Created;
  if (result.applied() && isChange(outcome.action) && !createdEarlier) entry.change = outcome;
  const bool ours = result.live && result.live->labelledSet == set;
  // No watch sees an object that lacks the set's labels.
  const bool unwatched = mode_ == Mode::Agent && !ours && !outcome.retry && result.live;
  if (result.live && (ours || outcome.state == State::Ready))
    entry.ranAs = runOf(*entry.manifest, *result.live);
  entry.schedule.after(unwatched ? Outcome::pending(outcome.action, "") : outcome, mode_, now);
  entry.readWhole = entry.readWhole && outcome.retry;
  entry.wasOurs = entry.wasOurs || ours;
  // A one-shot command reports the backups of all its passes.
  if (mode_ == Mode::OneShot && entry.outcome && outcome.backup.message.empty())
    outcome.backup = entry.outcome->backup;
  entry.outcome = std::move(outcome);
  entry.resource = step.target.resource;
  entry.fingerprint = ours ? std::optional(result.live->fingerprint) : std::nullopt;
  entry.servedVersions = result.servedVersions;
}

void WorkQueue::backOffIfContested(const Step& step, const StepResult& result, Entry& entry, Outcome& outcome,
                                   TimePoint now) {
  const bool wasContested = isContested(entry);
  const bool repaired = result.applied() && (step.drifted || outcome.action == Action::Created);
  if (!repaired) {
    if (wasContested) entry.lastRepair = now;
    return;
  }
  entry.recentRepairs =
      wasContested || now < entry.lastRepair + kRepairsAreRecentFor ? entry.recentRepairs + 1 : 1;
  entry.lastRepair = now;
  if (entry.recentRepairs <= kRepairsBeforeBackingOff || outcome.state != State::Ready) return;
  const std::string who = step.rivals.empty() ? "something" : "the field manager " + join(step.rivals, ", ");
  const std::string what = outcome.action == Action::Created
                               ? "deleting it"
                               : "changing " + listSome(textsOf(result.changedPaths), 3);
  outcome = Outcome::pending(
      outcome.action,
      fmt::format(
          "{} keeps {}; repairs are backing off. Stop that writer, or remove what it changes from the source",
          who, what));
  if (!differs(outcome, outcomeOf(step.id()))) return;
  log::warn("{}: {}", step.id().text(), outcome.message);
  events_.add(step.id(), entry.manifest->version, result.live, Outcome::failed(outcome.message, Retry::Soon),
              outcome.message);
}

void WorkQueue::announce(const Step& step, const StepResult& result, const Entry& entry) {
  const Outcome& outcome = result.outcome;
  const std::string subject = step.id().text();
  const std::string& version = entry.manifest->version;
  const bool troubled = outcome.state == State::Failed || outcome.state == State::Held;
  if (const std::string write = result.applied() && !troubled ? describeWrite(step, result) : "";
      !write.empty()) {
    // A one-shot command lists what it created in its result.
    writeLog(mode_ == Mode::OneShot && outcome.action == Action::Created ? LogLevel::Debug : LogLevel::Info,
             subject + " " + write);
    if (isChange(outcome.action)) events_.add(step.id(), version, result.live, outcome, write);
  }
  if (!differs(outcome, entry.outcome ? &*entry.outcome : nullptr)) return;
  if (outcome.state == State::Ready) {
    const bool recovered = entry.outcome && entry.outcome->state != State::Ready && !result.applied();
    if (mode_ == Mode::Agent && outcome.action == Action::Skipped)
      log::info("{} skipped: {}", subject, outcome.message);
    if (mode_ == Mode::Agent && recovered) log::info("{} is ready", subject);
    return;
  }
  if (mode_ == Mode::Agent || outcome.retry == Retry::Soon) {
    log::warn("{} {}: {}{}", subject, lowercase(toString(outcome.state)), outcome.message,
              outcome.state == State::Failed && outcome.retry == Retry::Soon ? "; retrying" : "");
  }
  const bool knownAlready = outcome.state == State::Held && step.annotate != Annotate::Never &&
                            result.write == StepResult::Write::None;
  if (troubled && !knownAlready) {
    events_.add(step.id(), version, result.live, outcome, outcome.message);
  }
}

void WorkQueue::absorb(const prune::Removals& removals, TimePoint now) {
  // A one-shot command reports all that it removed; the agent would pile it up.
  std::map<ObjectId, prune::Removal> current =
      mode_ == Mode::OneShot ? removals_ : std::map<ObjectId, prune::Removal>();
  Outcome mostUrgent;
  for (prune::Removal removal : removals) {
    const auto earlier = removals_.find(removal.id);
    const Outcome* before = earlier == removals_.end() ? nullptr : &earlier->second.outcome;
    if (!removal.live && removal.way == prune::Removal::Way::Forget) {
      removal.outcome =
          before != nullptr ? Outcome{.action = Action::Deleted} : Outcome{.message = "already gone"};
    }
    if (before != nullptr && removal.outcome.backup.message.empty()) removal.outcome.backup = before->backup;
    if (differs(removal.outcome, before) || before->action != removal.outcome.action) announce(removal);
    if (removal.outcome.retry && (!mostUrgent.retry || removal.outcome.retry < mostUrgent.retry))
      mostUrgent = removal.outcome;
    if (mode_ == Mode::OneShot || removal.way != prune::Removal::Way::Forget) current[removal.id] = removal;
  }
  removals_ = std::move(current);
  removalSchedule_.after(mostUrgent, mode_, now);
}

void WorkQueue::announce(const prune::Removal& removal) {
  const Outcome& outcome = removal.outcome;
  if (outcome.action == Action::Unchanged) return;
  const std::string detail =
      outcome.state == State::Ready && outcome.action == Action::Deleted ? "deleted" : outcome.message;
  if (mode_ == Mode::Agent || outcome.retry == Retry::Soon) {
    writeLog(outcome.state == State::Ready ? LogLevel::Info : LogLevel::Warning,
             removal.id.text() + ": " + detail);
  }
  if (outcome.action != Action::Skipped && outcome.state != State::Pending) {
    events_.add(removal.id, removal.version, removal.live, outcome, detail);
  }
}

std::vector<ObjectReport> WorkQueue::report() const {
  std::map<ObjectId, ObjectReport> sorted;
  for (const auto& [id, entry] : entries_) {
    Outcome outcome = entry.outcome.value_or(Outcome::pending(Action::Failed, "not applied yet"));
    // A later pass finds unchanged what an earlier one wrote.
    if (entry.change && outcome.state == State::Ready && outcome.action != Action::Skipped) {
      outcome.action = entry.change->action;
      if (outcome.findings.empty()) outcome.findings = entry.change->findings;
    }
    sorted[id] = reportOn(id, entry.manifest->version, entry.manifest->file, outcome);
  }
  for (const auto& [id, removal] : removals_)
    sorted[id] = reportOn(id, removal.version, removal.file, removal.outcome);
  std::vector<ObjectReport> objects;
  objects.reserve(sorted.size());
  for (auto& [id, object] : sorted) objects.push_back(std::move(object));
  return objects;
}

}  // namespace crdsync::sync
