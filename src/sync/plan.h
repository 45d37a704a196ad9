#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "prune/guards.h"
#include "safety/own_writes.h"
#include "sync/handover.h"
#include "upgrade/intent.h"
#include "upgrade/migration.h"

namespace crdsync::sync {

/// What a pass is to do. Nothing changes a plan once it is made.
struct Plan {
  std::vector<Step> steps;
  std::map<ObjectId, upgrade::Intent> upgrades;  ///< For each step that writes to a CRD which exists.
  prune::Removals removals;
  std::vector<upgrade::Migration> migrations;
  std::map<ObjectId, safety::OwnWrites::Accepted> acceptedWrites;  ///< The steps that lose a value.
};

/// What came of a plan, in the plan's order.
struct Results {
  std::vector<StepResult> steps;
  prune::Removals removals;
  std::vector<Outcome> migrations;
  /// The pass was cancelled. A step that was to write and has not been applied then says nothing new.
  bool interrupted = false;
};

/// How an object of the source stands.
struct Standing {
  const Outcome* outcome = nullptr;  ///< Null if unknown.
  /// Of a CRD: the versions that take objects, though it may be migrating or awaiting its webhook.
  std::optional<std::vector<std::string>> servedVersions;
};
using StandingOf = std::function<Standing(const ObjectId&)>;

/// A CRD that the set's record lists and the source lacks.
struct DepartedCrd {
  Record::Entry entry;
  bool ofOtherSource = false;  ///< It was not this source that listed it.
};
using DepartedCrds = std::map<ObjectId, DepartedCrd>;

struct PlanRequest {
  const Targets& source;
  std::string commit;
  std::vector<const Target*> due;
  /// For the objects that this pass leaves out.
  StandingOf earlier = [](const ObjectId&) { return Standing(); };

  std::map<ObjectId, Record::Entry> leaving;  ///< The candidates for deletion.
  std::optional<prune::Bound> bound;
  DepartedCrds departedCrds;         ///< The candidates for winding up, with or without pruning.
  const Record* record = nullptr;    ///< Null if unknown. It is read only while planning.
  std::vector<std::string> migrate;  ///< Names of CRDs.

  bool onlyPreviews = false;     ///< Someone else will carry the plan out.
  bool onlyQuickSteps = false;   ///< Leaves out what is too long to be cut off, such as a migration.
  bool besideMigration = false;  ///< An earlier pass is still rewriting objects.
  std::shared_ptr<Handover> handover = std::make_shared<Handover>();
};

}  // namespace crdsync::sync
