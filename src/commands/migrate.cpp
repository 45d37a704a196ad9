#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "commands/commands.h"
#include "commands/one_shot.h"
#include "core/log.h"
#include "sync/retry_schedule.h"

namespace crdsync::commands {

Report migrate(const Context& context, sync::Executor& executor, const std::vector<std::string>& crdNames) {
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
          const sync::Results done = executor.runPass(context, {.source = {}, .migrate = {name}}).results;
          if (done.interrupted) throw Cancelled();
          results[name] = reportOn(ObjectId::ofCrd(name), "v1", "", done.migrations.front());
          schedule.after(done.migrations.front(), sync::Mode::OneShot, context.clock.now());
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

}  // namespace crdsync::commands
