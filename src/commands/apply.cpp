#include <chrono>
#include <string>

#include "commands/commands.h"
#include "commands/one_shot.h"
#include "core/log.h"
#include "sync/reconciler.h"

namespace crdsync::commands {

Report apply(const Context& context, sync::Executor& executor, const source::SourceTraits& traits,
             Revision revision, const std::function<Revision()>& readAgain) {
  sync::Reconciler reconciler(executor, traits, sync::Mode::OneShot);
  reconciler.setRevision(std::move(revision));
  sync::Turn& turn = executor.takeTurns(context);
  bool mayBeBehind = false;
  const std::string error = passUntilSettled(context, [&] {
    turn.run([&](const Context& inTurn, sync::Turn::Start start) {
      if (start != sync::Turn::Start::Continuing) reconciler.startOver();
      mayBeBehind = mayBeBehind || (start == sync::Turn::Start::AfterOthers && readAgain);
      if (mayBeBehind) reconciler.setRevision(readAgain());
      mayBeBehind = false;
      reconciler.setLeaseRefusal(turn.refusal());
      reconciler.pass(inTurn, {.onWriteAhead = [&] { turn.require(); }});
    });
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
    log::debug("the source's error could not be saved in the set's record: {}", error.what());
  }
}

}  // namespace crdsync::commands
