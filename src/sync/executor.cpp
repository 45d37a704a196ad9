#include "sync/executor.h"

#include "backup/archive.h"
#include "backup/restoration.h"
#include "sync/execution.h"
#include "sync/planner.h"

namespace crdsync::sync {

Turn& Executor::takeTurns(const Context& context) {
  turn_.emplace(context, writer_);
  writer_.setGuard([this] { turn_->require(); });
  return *turn_;
}

void Executor::send(const Context& context, Events& events) {
  kube::Writer unguarded = writer_;
  unguarded.setGuard(nullptr);
  events.send(context, unguarded);
}

Pass Executor::runPass(const Context& context, const PlanRequest& request, const PassHooks& hooks) {
  Pass pass{.plan = makePlan(context, request)};
  Handover& handover = *request.handover;
  bool mayRemove = false;
  handover.unlessTaken([&] { mayRemove = hooks.beforeWriting(pass.plan); });
  Execution execution(context, writer_, request, pass.plan, pass.results);
  try {
    execution.applyDefinitions();
    handover.unlessTaken([&] {
      hooks.afterDefinitions(pass.plan, pass.results);
      execution.applyOrdinaryObjects();
    });
    const bool finishedAny = execution.finishUpgrades(mayRemove);
    const bool stillOurs = handover.unlessTaken([&] {
      handover.offer({});
      if (finishedAny) hooks.afterDefinitions(pass.plan, pass.results);
      execution.applyTheRest();
      if (mayRemove) execution.removeLeavers();
      execution.runMigrations();
    });
    if (!stillOurs) execution.annotateKeptCrds();
  } catch (const Cancelled&) {
    pass.results.interrupted = true;
  }
  execution.takeBackReplacements();
  handover.offer({});
  execution.reportBackups();
  return pass;
}

Report Executor::restore(const Context& context, const std::string& backupName) {
  return backup::restore(context, &writer_, backupName, context.policy.options.overwrite);
}

void Executor::deleteBackup(const Context& context, const std::string& backupName) {
  backup::deleteBackup(*backup::openStore(context), writer_, backupName);
}

}  // namespace crdsync::sync
