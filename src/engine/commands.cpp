#include "engine/commands.h"

#include "core/log.h"
#include "engine/deleter.h"
#include "engine/migration.h"
#include "engine/readiness.h"
#include "engine/reconciler.h"
#include "engine/removal_planning.h"
#include "plan/preview.h"

namespace crdsync::engine {
namespace {

std::string timedOut(const Context& context) {
  return "timed out after " + formatDuration(context.policy.options.timeout);
}

/// Runs passes until none is due or the time is up. Returns what then kept a whole pass from finishing, or
/// "".
std::string passUntilSettled(const Context& context, const std::function<TimePoint()>& pass) {
  bool passing = false;
  try {
    for (TimePoint due = kAtOnce; due != kNever;) {
      if (due > context.clock.now()) context.clock.sleepUntil(due, context.stop);
      passing = true;
      retryTransient(context.clock, context.stop, [&] { due = pass(); });
      passing = false;
    }
    return "";
  } catch (const Cancelled&) {
    return passing ? timedOut(context) : "";
  } catch (const RemoteError& error) {
    return error.retry() == Retry::Soon ? timedOut(context) + ": " + error.what() : error.what();
  }
}

void failUnfinished(const Context& context, Report& report, const std::string& error) {
  if (!error.empty()) report.errors.push_back(error);
  for (ObjectReport& object : report.objects) {
    if (object.state != State::Pending) continue;
    object.action = Action::Failed;
    object.state = State::Failed;
    if (context.stop.stop_requested()) object.message = timedOut(context) + ": " + object.message;
  }
}

const plan::Record& requireRecord(const Context& context, RecordStore& store) {
  store.load(context);
  if (store.record() == nullptr) throw Error(store.problem());
  return *store.record();
}

std::string noSuchSet(const Context& context) {
  return "there is no set " + context.policy.set.text() + "; nothing to delete";
}

}  // namespace

Report apply(const Context& context, const SourceTraits& traits, Revision revision) {
  Reconciler reconciler(traits, Mode::OneShot);
  reconciler.setRevision(std::move(revision));
  const std::string error = passUntilSettled(context, [&] {
    reconciler.pass(context);
    return reconciler.nextDue();
  });
  Report report = reconciler.report(context.policy);
  failUnfinished(context, report, error);
  return report;
}

void recordRefusal(const Context& context, const std::string& source, const UnreadableRevision& refusal) {
  const Deadline deadline(std::chrono::seconds(3), context.stop);
  const Context brief = context.until(deadline.token());
  try {
    RecordStore store;
    store.load(brief);
    if (!store.exists() || store.record()->source != source) return;
    store.update(brief, [&](plan::Record& record) {
      record.attemptedRevision = refusal.revision();
      record.setError(refusal.what());
    });
  } catch (const Error& error) {
    log::debug("the refusal was not recorded: {}", error.what());
  }
}

Report destroy(const Context& context) {
  Events events;
  Ledger ledger(Mode::OneShot, events);
  RecordStore store;
  Report report;
  // Kept here, since the record may go with the set's own Namespace.
  std::map<ObjectId, plan::Record::Entry> remaining;
  const std::string error = passUntilSettled(context, [&] {
    const plan::Record& record = requireRecord(context, store);
    if (store.exists()) remaining = record.objects;
    if (!store.exists() && ledger.removals().empty()) report.warnings.push_back(noSuchSet(context));
    std::vector<Deletion> deletions = planRemovals(context, remaining, std::nullopt);
    carryOutRemovals(context, deletions);
    ledger.absorb(deletions, context.clock.now());
    events.send(context);
    const auto forget = [&](std::map<ObjectId, plan::Record::Entry>& objects) {
      for (const auto& [removal, resource] : deletions) {
        if (removal.way == plan::Removal::Way::Forget) objects.erase(removal.id);
      }
    };
    forget(remaining);
    if (store.exists() && remaining.empty()) {
      store.remove(context);
    } else if (store.exists()) {
      store.update(context, [&](plan::Record& changed) { forget(changed.objects); });
    }
    return ledger.nextDue();
  });
  report.objects = ledger.report();
  failUnfinished(context, report, error);
  return report;
}

Report previewDestroy(const Context& context) {
  Report report{.kind = Report::Kind::Diff};
  retryTransient(context.clock, context.stop, [&] {
    RecordStore store;
    for (const auto& [removal, resource] :
         planRemovals(context, requireRecord(context, store).objects, std::nullopt)) {
      report.objects.push_back(plan::reportOn(removal.id, removal.version, removal.file, removal.outcome));
    }
    if (!store.exists()) report.warnings.push_back(noSuchSet(context));
  });
  return report;
}

Report waitUntilServed(const Context& context, const std::vector<std::string>& crdNames) {
  const std::set<std::string> sorted(crdNames.begin(), crdNames.end());
  std::vector<std::string> missing;
  std::string why;
  try {
    waitForCrds(context, {sorted.begin(), sorted.end()}, missing);
  } catch (const Cancelled&) {
    why = timedOut(context) + ": it does not exist or is not served";
  }
  Report report{.kind = Report::Kind::Status};
  for (const std::string& name : sorted) {
    const plan::Outcome outcome =
        contains(missing, name) ? plan::Outcome::failed(why, Retry::Soon) : plan::Outcome();
    report.objects.push_back(plan::reportOn(ObjectId::ofCrd(name), "v1", "", outcome));
  }
  return report;
}

Report migrateAll(const Context& context, const std::vector<std::string>& crdNames) {
  std::map<std::string, ObjectReport> results;
  const auto fail = [&](const std::string& name, const std::string& why) {
    results[name] = plan::reportOn(ObjectId::ofCrd(name), "v1", "", plan::Outcome::failed(why, Retry::Soon));
  };
  std::map<std::string, RetrySchedule> schedules;
  for (const std::string& name : crdNames) {
    fail(name, timedOut(context));
    schedules[name];
  }
  passUntilSettled(context, [&] {
    TimePoint next = kNever;
    for (auto& [name, schedule] : schedules) {
      if (schedule.due() <= context.clock.now()) {
        try {
          results[name] = migrate(context, name);
          schedule.after({}, Mode::OneShot, context.clock.now());
        } catch (const RemoteError& error) {
          if (error.retry() == Retry::Soon) log::warn("{}: {}; retrying", name, error.what());
          fail(name, error.what());
          schedule.after(plan::Outcome::failed(error), Mode::OneShot, context.clock.now());
        }
      }
      next = std::min(next, schedule.due());
    }
    return next;
  });
  Report report;
  for (auto& [name, result] : results) report.objects.push_back(std::move(result));
  return report;
}

}  // namespace crdsync::engine
