#include <map>
#include <string>

#include "commands/commands.h"
#include "commands/one_shot.h"
#include "core/backoff.h"
#include "sync/departed_crds.h"
#include "sync/planner.h"
#include "sync/work_queue.h"

namespace crdsync::commands {
namespace {

const Record& requireRecord(const Context& context, sync::RecordStore& store) {
  store.load(context);
  if (store.record() == nullptr) throw Error(store.problem());
  return *store.record();
}

sync::PlanRequest requestToDelete(const std::map<ObjectId, Record::Entry>& objects) {
  static const Targets noSource;
  return {.source = noSource, .leaving = objects, .departedCrds = sync::departedCrds(objects, noSource)};
}

std::string noSuchSet(const Context& context) {
  return "there is no set " + context.policy.set.text() + "; nothing to delete";
}

}  // namespace

Report destroy(const Context& whole, sync::Executor& executor) {
  sync::Turn& turn = executor.takeTurns(whole);
  sync::Events events;
  sync::WorkQueue queue(sync::Mode::OneShot, events);
  sync::RecordStore store;
  Report report;
  // Kept here, since the record may go with the set's own Namespace.
  std::map<ObjectId, Record::Entry> remaining;
  const auto pass = [&](const Context& context, sync::Turn::Start /*start*/) {
    const Record& record = requireRecord(context, store);
    if (store.exists()) turn.require();
    if (store.exists()) remaining = record.objects;
    if (!store.exists() && queue.removals().empty()) report.warnings.push_back(noSuchSet(context));
    const sync::Results results = executor.runPass(context, requestToDelete(remaining)).results;
    if (results.interrupted) throw Cancelled();
    queue.absorb(results.removals, context.clock.now());
    executor.send(context, events);
    const auto forget = [&](std::map<ObjectId, Record::Entry>& objects) {
      for (const prune::Removal& removal : results.removals) {
        if (removal.way == prune::Removal::Way::Forget) objects.erase(removal.id);
      }
    };
    forget(remaining);
    if (store.exists() && remaining.empty()) {
      executor.removeRecord(context, store);
      turn.retire();
    } else if (store.exists()) {
      executor.updateRecord(context, store, [&](Record& changed) { forget(changed.objects); });
    }
  };
  const std::string error = passUntilSettled(whole, [&] {
    turn.run(pass);
    return queue.nextDue();
  });
  report.objects = queue.report();
  for (ObjectReport& object : report.objects)
    object.awaitsWebhook = false;  // No later run follows by itself.
  failUnfinished(whole, report, error);
  return report;
}

Report previewDestroy(const Context& context) {
  Report report{.kind = Report::Kind::Diff};
  retryTransient(context.clock, context.stop, [&] {
    sync::RecordStore store;
    const sync::PlanRequest request = requestToDelete(requireRecord(context, store).objects);
    prune::Removals removals = sync::makePlan(context, request).removals;
    sync::windUpDeparted(context, nullptr, request.source, removals);
    for (const prune::Removal& removal : removals)
      report.objects.push_back(reportOn(removal.id, removal.version, removal.file, removal.outcome));
    if (!store.exists()) report.warnings.push_back(noSuchSet(context));
  });
  return report;
}

}  // namespace crdsync::commands
