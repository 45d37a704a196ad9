#include <chrono>
#include <string>

#include "commands/commands.h"
#include "commands/one_shot.h"
#include "core/log.h"
#include "sync/reconciler.h"

namespace crdsync::commands {

Report apply(const Context& context, sync::Executor& executor, const source::SourceTraits& traits,
             Revision revision) {
  sync::Reconciler reconciler(executor, traits, sync::Mode::OneShot);
  reconciler.setRevision(std::move(revision));
  const std::string error = passUntilSettled(context, [&] {
    reconciler.pass(context);
    return reconciler.nextDue();
  });
  Report report = reconciler.report(context.policy);
  failUnfinished(context, report, error);
  return report;
}

void recordRefusal(const Context& context, sync::Executor& executor, const std::string& source,
                   const UnreadableRevision& refusal) {
  const Deadline deadline(std::chrono::seconds(3), context.stop);
  const Context brief = context.until(deadline.token());
  try {
    sync::RecordStore store;
    store.load(brief);
    if (!store.exists() || store.record()->source != source) return;
    executor.updateRecord(brief, store, [&](Record& record) {
      record.attemptedRevision = refusal.revision();
      record.setError(refusal.what());
    });
  } catch (const Error& error) {
    log::debug("the refusal was not recorded: {}", error.what());
  }
}

}  // namespace crdsync::commands
