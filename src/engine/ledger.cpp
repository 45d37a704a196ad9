#include "engine/ledger.h"

#include <fmt/format.h>

#include "core/log.h"
#include "core/text.h"
#include "plan/prediction.h"
#include "plan/preview.h"

namespace crdsync::engine {
namespace {

using plan::Outcome;

// A person may undo a repair a few times. A controller does it at once, every time.
constexpr int kRepairsBeforeBackingOff = 5;
constexpr std::chrono::seconds kRepairsAreRecentFor(30);
constexpr std::size_t kLoggedPaths = 10;

bool isChange(Action action) { return action == Action::Created || action == Action::Configured; }

bool isContested(const Ledger::Entry& entry) {
  return entry.recentRepairs > kRepairsBeforeBackingOff && entry.outcome &&
         entry.outcome->state == State::Pending;
}

bool differs(const Outcome& outcome, const Outcome* earlier) {
  return earlier == nullptr || earlier->state != outcome.state || earlier->message != outcome.message;
}

/// A CRD's schema is named by the fields that it describes, which is far shorter than by its own paths.
std::string describePaths(const plan::Step& step) {
  std::vector<std::string> fields;
  fields.reserve(step.outcome.findings.size());
  for (const Finding& finding : step.outcome.findings)
    fields.push_back(trim(trim(finding.version + " " + finding.path) + " (" + finding.rule + ")"));
  std::vector<std::string> paths;
  std::ranges::copy_if(step.changedPaths, std::back_inserter(paths),
                       [&](const std::string& path) { return fields.empty() || !path.starts_with(".spec"); });
  const bool cut = paths.size() == plan::kMostChangedPaths;
  paths.insert(paths.end(), fields.begin(), fields.end());
  return listSome(paths, kLoggedPaths) + (cut ? " at least" : "");
}

std::string describeWrite(const plan::Step& step) {
  if (step.outcome.action == Action::Created) return "created";
  if (step.changedPaths.empty()) return step.outcome.state == State::Ready ? step.outcome.message : "";
  const std::string by = step.rivals.empty() ? "" : " after a change by " + join(step.rivals, ", ");
  return fmt::format("{}{}: {}", step.drifted ? "restored" : "configured", by, describePaths(step));
}

}  // namespace

const Outcome* Ledger::outcomeOf(const ObjectId& id) const {
  const auto found = entries_.find(id);
  return found != entries_.end() && found->second.outcome ? &*found->second.outcome : nullptr;
}

std::vector<const Located*> Ledger::dueIn(Locations& source, TimePoint now) {
  std::erase_if(entries_, [&](const auto& entry) { return !source.objects.contains(entry.first); });
  std::erase_if(removals_, [&](const auto& removal) { return source.objects.contains(removal.first); });
  for (auto& [id, located] : source.objects) {
    Entry& entry = entries_[id];
    if (!entry.manifest || entry.manifest->digest != located.target.manifest->digest)
      entry = {.outcome = entry.outcome};
    entry.manifest = located.target.manifest;
    located.target.mayAdopt = !entry.wasOurs;
  }
  const auto isDue = [&](const ObjectId& id) {
    return entries_.contains(id) && entries_.at(id).schedule.due() <= now;
  };
  std::vector<const Located*> due;
  for (const auto& [id, located] : source.objects) {
    const Outcome* outcome = outcomeOf(id);
    const bool mayBeFreed =
        outcome != nullptr && outcome->retry && std::ranges::any_of(source.prerequisitesOf(id), isDue);
    if (isDue(id) || mayBeFreed) due.push_back(&located);
  }
  return due;
}

TimePoint Ledger::nextDue() const {
  TimePoint next = removals_.empty() ? kNever : removalSchedule_.due();
  for (const auto& [id, entry] : entries_) next = std::min(next, entry.schedule.due());
  return next;
}

void Ledger::expedite(const std::function<bool(const Entry&)>& chosen) {
  for (auto& [id, entry] : entries_) {
    if (chosen(entry)) entry.schedule.expedite();
  }
}

void Ledger::restartWaiting() {
  for (auto& [id, entry] : entries_) {
    if (entry.outcome && entry.outcome->retry) entry.schedule.restart();
  }
  removalSchedule_.restart();
}

void Ledger::notice(const ObjectId& id, std::optional<std::size_t> fingerprint) {
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.fingerprint == fingerprint || isContested(found->second))
    return;
  found->second.schedule.expedite();
}

void Ledger::noticeListing(const kube::Resource& resource, const std::string& ns,
                           const std::map<ObjectId, std::size_t>& present) {
  for (const auto& [id, entry] : entries_) {
    if (entry.resource != resource || (!ns.empty() && id.ns != ns)) continue;
    const auto listed = present.find(id);
    notice(id, listed == present.end() ? std::nullopt : std::optional(listed->second));
  }
}

void Ledger::absorb(const Work& work, const plan::SetId& set, TimePoint now) {
  const plan::Step& step = work.step;
  Entry& entry = entries_.at(step.id());
  Outcome outcome = step.outcome;
  if (mode_ == Mode::Agent) backOffIfContested(work, entry, outcome, now);
  if (!isContested(entry) || outcome.state != State::Pending) announce(work, entry);
  const bool createdEarlier = entry.change && entry.change->action == Action::Created;
  if (work.wrote && isChange(outcome.action) && !createdEarlier) entry.change = outcome;
  const bool ours = step.live && step.live->labelledSet == set;
  // No watch sees an object that lacks the set's labels.
  const bool unwatched = mode_ == Mode::Agent && !ours && !outcome.retry;
  entry.schedule.after(unwatched ? Outcome::pending(outcome.action, "") : outcome, mode_, now);
  entry.wasOurs = entry.wasOurs || ours;
  entry.outcome = std::move(outcome);
  entry.resource = work.resource;
  entry.fingerprint = ours ? std::optional(step.live->fingerprint) : std::nullopt;
  entry.awaitsWebhook = step.awaitsWebhook;
  entry.servedVersions.reset();
  if (work.served) entry.servedVersions = work.definition().servedVersions;
}

void Ledger::backOffIfContested(const Work& work, Entry& entry, Outcome& outcome, TimePoint now) {
  const bool wasContested = isContested(entry);
  const bool repaired = work.wrote && (work.step.drifted || outcome.action == Action::Created);
  if (!repaired) {
    if (wasContested) entry.lastRepair = now;
    return;
  }
  entry.recentRepairs =
      wasContested || now < entry.lastRepair + kRepairsAreRecentFor ? entry.recentRepairs + 1 : 1;
  entry.lastRepair = now;
  if (entry.recentRepairs <= kRepairsBeforeBackingOff || outcome.state != State::Ready) return;
  const plan::Step& step = work.step;
  const std::string who = step.rivals.empty() ? "something" : "the field manager " + join(step.rivals, ", ");
  const std::string what =
      outcome.action == Action::Created ? "deleting it" : "changing " + listSome(step.changedPaths, 3);
  outcome = Outcome::pending(
      outcome.action,
      fmt::format("{} keeps {}; repairs are backing off. Stop it, or take that out of the source", who,
                  what));
  if (!differs(outcome, outcomeOf(step.id()))) return;
  log::warn("{}: {}", step.id().text(), outcome.message);
  events_.add(step.id(), entry.manifest->version, step.live, Outcome::failed(outcome.message, Retry::Soon),
              outcome.message);
}

void Ledger::announce(const Work& work, const Entry& entry) {
  const plan::Step& step = work.step;
  const Outcome& outcome = step.outcome;
  const std::string subject = step.id().text();
  const std::string& version = entry.manifest->version;
  const bool troubled = outcome.state == State::Failed || outcome.state == State::Held;
  if (const std::string write = work.wrote && !troubled ? describeWrite(step) : ""; !write.empty()) {
    // A one-shot command lists what it created in its result.
    writeLog(mode_ == Mode::OneShot && outcome.action == Action::Created ? LogLevel::Debug : LogLevel::Info,
             subject + " " + write);
    if (isChange(outcome.action)) events_.add(step.id(), version, step.live, outcome, write);
  }
  if (!differs(outcome, entry.outcome ? &*entry.outcome : nullptr)) return;
  if (outcome.state == State::Ready) {
    const bool recovered = entry.outcome && entry.outcome->state != State::Ready && !work.wrote;
    if (mode_ == Mode::Agent && outcome.action == Action::Skipped)
      log::info("{} skipped: {}", subject, outcome.message);
    if (mode_ == Mode::Agent && recovered) log::info("{} is ready", subject);
    return;
  }
  if (mode_ == Mode::Agent || outcome.retry == Retry::Soon) {
    log::warn("{} {}: {}{}", subject, lowercase(toString(outcome.state)), outcome.message,
              outcome.state == State::Failed && outcome.retry == Retry::Soon ? "; retrying" : "");
  }
  const bool knownAlready = outcome.state == State::Held && step.mayAnnotate && !work.annotated;
  if (troubled && !knownAlready) {
    events_.add(step.id(), version, step.live, outcome, outcome.message);
  }
}

void Ledger::absorb(const std::vector<Deletion>& deletions, TimePoint now) {
  // A one-shot command reports all that it removed; the agent would pile it up.
  std::map<ObjectId, plan::Removal> current =
      mode_ == Mode::OneShot ? removals_ : std::map<ObjectId, plan::Removal>();
  Outcome mostUrgent;
  for (const Deletion& deletion : deletions) {
    plan::Removal removal = deletion.removal;
    const auto earlier = removals_.find(removal.id);
    const Outcome* before = earlier == removals_.end() ? nullptr : &earlier->second.outcome;
    if (!removal.live && removal.way == plan::Removal::Way::Forget) {
      removal.outcome =
          before != nullptr ? Outcome{.action = Action::Deleted} : Outcome{.message = "already gone"};
    }
    if (differs(removal.outcome, before) || before->action != removal.outcome.action) announce(removal);
    if (removal.outcome.retry && (!mostUrgent.retry || removal.outcome.retry < mostUrgent.retry))
      mostUrgent = removal.outcome;
    if (mode_ == Mode::OneShot || removal.way != plan::Removal::Way::Forget) current[removal.id] = removal;
  }
  removals_ = std::move(current);
  removalSchedule_.after(mostUrgent, mode_, now);
}

void Ledger::announce(const plan::Removal& removal) {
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

std::vector<ObjectReport> Ledger::report() const {
  std::map<ObjectId, ObjectReport> sorted;
  for (const auto& [id, entry] : entries_) {
    Outcome outcome = entry.outcome.value_or(Outcome::pending(Action::Failed, "not applied yet"));
    // A later pass finds unchanged what an earlier one wrote.
    if (entry.change && outcome.state == State::Ready && outcome.action != Action::Skipped) {
      outcome.action = entry.change->action;
      if (outcome.findings.empty()) outcome.findings = entry.change->findings;
    }
    sorted[id] = plan::reportOn(id, entry.manifest->version, entry.manifest->file, outcome);
  }
  for (const auto& [id, removal] : removals_)
    sorted[id] = plan::reportOn(id, removal.version, removal.file, removal.outcome);
  std::vector<ObjectReport> objects;
  objects.reserve(sorted.size());
  for (auto& [id, object] : sorted) objects.push_back(std::move(object));
  return objects;
}

}  // namespace crdsync::engine
