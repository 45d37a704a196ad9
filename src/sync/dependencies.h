#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "sync/plan.h"

namespace crdsync::sync {

/// How each object stands: by `outcomes`, which has one for each step, or else as the request remembers.
template <class Outcomes>
StandingOf standings(const std::vector<Step>& steps, const Outcomes& outcomes, const PlanRequest& request) {
  auto indexOf = std::make_shared<std::map<ObjectId, std::size_t>>();
  for (std::size_t index = 0; index < steps.size(); ++index) indexOf->emplace(steps[index].id(), index);
  return [indexOf, &outcomes, &request](const ObjectId& id) {
    const auto found = indexOf->find(id);
    if (found == indexOf->end()) return request.earlier(id);
    Standing standing{&outcomes[found->second].outcome};
    if constexpr (std::is_same_v<typename Outcomes::value_type, StepResult>)
      standing.servedVersions = outcomes[found->second].servedVersions;
    return standing;
  };
}

/// Why a step must not be applied yet. Nothing unless the step's CRD or Namespace is held, failed or pending.
std::optional<Outcome> obstacleTo(const Step& step, const StandingOf& standingOf);

/// What the prune guards need to know of the commit. Valid while both arguments are.
prune::CommitFacts commitFacts(const Targets& source, const StandingOf& standingOf);

}  // namespace crdsync::sync
