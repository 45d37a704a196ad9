#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/context.h"
#include "engine/work.h"
#include "plan/record.h"

namespace crdsync::engine {

/// What a pass needs to know of the source, besides its objects.
struct SourceTraits {
  std::string description;
  bool isGit = false;
  std::function<bool(const std::string& file)> isExcluded = [](const std::string&) { return false; };
  std::function<bool(const std::string& file)> isOutsidePath = [](const std::string&) { return false; };
};

/// The outcome of an object of the source that this pass leaves out, or null.
using EarlierOutcome = std::function<const plan::Outcome*(const ObjectId&)>;

struct PlanRequest {
  const Locations& source;
  const SourceTraits& traits;
  std::vector<const Located*> due;
  const plan::Record* record = nullptr;  ///< Without one, nothing is pruned.
  EarlierOutcome earlier = [](const ObjectId&) { return nullptr; };
  /// Whether a CRD that this pass leaves out is served.
  std::function<bool(const ObjectId&)> wasServed = [](const ObjectId&) { return false; };
  bool onlyPreviews = false;  ///< Someone else will carry the plan out.
};

/// Observes the cluster and decides on everything. It writes nothing, and serves `apply`, `run` and `diff`.
Plan makePlan(const Context& context, const PlanRequest& request);

/// The entries of the record that the source no longer has and does not hide.
std::map<ObjectId, plan::Record::Entry> leavingObjects(const plan::Record& record, const Locations& source,
                                                       const SourceTraits& traits);

/// Stops each step that would write although its CRD or Namespace is held, failed or pending.
void waitForPrerequisites(Plan& plan, const PlanRequest& request);

/// An object that leaves may have been renamed, and its successor is held with the CRD.
void spareObjectsOfHeldCrds(Plan& plan, const PlanRequest& request);

/// Calls off the deletions if any object of the source has failed or is pending.
void pruneOnlyIfAllApplied(Plan& plan, const PlanRequest& request);

}  // namespace crdsync::engine
