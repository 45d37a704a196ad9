#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "commands/commands.h"
#include "commands/one_shot.h"
#include "core/log.h"
#include "sync/retry_schedule.h"

namespace crdsync::commands {

namespace {

/// Retries each CRD on its own, so that one which fails does not keep the others waiting.
Report forEachCrd(const Context& context, const std::vector<std::string>& named,
                  const std::function<Outcome(const std::string&)>& work) {
  const bool all = context.policy.options.all;
  if (all && !named.empty()) throw Error("give either --all or the names of CRDs");
  const std::vector<std::string> crdNames = all ? allCrdNames(context) : named;
  std::map<std::string, ObjectReport> results;
  const auto fail = [&](const std::string& name, const std::string& why) {
    results[name] = reportOn(ObjectId::ofCrd(name), "v1", "", Outcome::failed(why, Retry::Soon));
  };
  std::map<std::string, sync::RetrySchedule> schedules;
  for (const std::string& name : crdNames) {
    fail(name, timedOut(context));
    schedules[name];
  }
  passUntilSettled(context, [&] {
    TimePoint next = sync::kNever;
    for (auto& [name, schedule] : schedules) {
      if (schedule.due() <= context.clock.now()) {
        try {
          const bool isWanted = !all || upgrade::needsMigration(context, name);
          const Outcome outcome = isWanted ? work(name) : Outcome();
          results[name] = reportOn(ObjectId::ofCrd(name), "v1", "", outcome);
          if (!isWanted) results.erase(name);
          schedule.after(outcome, sync::Mode::OneShot, context.clock.now());
        } catch (const RemoteError& error) {
          if (error.retry() == Retry::Soon) log::warn("{}: {}; retrying", name, error.what());
          fail(name, error.what());
          schedule.after(Outcome::failed(error), sync::Mode::OneShot, context.clock.now());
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

}  // namespace

Report migrate(const Context& context, sync::Executor& executor, const std::vector<std::string>& crdNames) {
  return forEachCrd(context, crdNames, [&](const std::string& name) {
    const sync::Results done = executor.runPass(context, {.source = {}, .migrate = {name}}).results;
    if (done.interrupted) throw Cancelled();
    return done.migrations.front();
  });
}

Report previewMigration(const Context& context, const std::vector<std::string>& crdNames) {
  Report report = forEachCrd(context, crdNames, [&](const std::string& name) {
    upgrade::Migration migration = upgrade::planMigration(context, name);
    if (!migration.preview.empty())
      migration.outcome.replaceWith({.action = Action::Configured, .message = migration.preview});
    return migration.outcome;
  });
  report.kind = Report::Kind::Diff;
  return report;
}

}  // namespace crdsync::commands
