#pragma once

#include <map>
#include <optional>
#include <set>

#include "engine/impact.h"
#include "engine/planning.h"

namespace crdsync::engine {

/// What a plan will really do to the objects of a CRD whose change is risky. A rewrite or a deletion that
/// then fails would leave the harm, so each is tried out before it counts. That happens only when it is
/// asked.
class Foresight {
 public:
  Foresight(const Context& context, const Plan& plan, const PlanRequest& request);

  /// Valid while this object and `liveCrd` are.
  Fates fatesUnder(const Json& liveCrd);

 private:
  const plan::Target* rewriteOf(const ObjectId& id, const Json& liveCrd);
  bool isPruned(const ObjectId& id);
  /// Adds those that succeed to `succeeding`. Each gets one short attempt: a webhook that is down must not
  /// stop the agent.
  void tryOut(const std::vector<ObjectId>& ids, std::set<ObjectId>& succeeding,
              const std::function<bool(const Context&, const ObjectId&)>& attempt) const;

  const Context& context_;
  const Plan& plan_;
  const PlanRequest& request_;
  std::map<ObjectId, const Work*> writes_;
  std::map<ObjectId, const Deletion*> deletions_;
  std::set<std::pair<std::string, std::string>> kindsTried_;
  std::set<ObjectId> rewritten_;
  std::optional<std::set<ObjectId>> pruned_;
};

}  // namespace crdsync::engine
