#pragma once

#include <functional>
#include <map>
#include <string>

#include "engine/planning.h"

namespace crdsync::engine {

/// Carries out a plan. Nothing else writes to the source's objects.
class Executor {
 public:
  /// `afterDefinitions` is called once the CRDs are served and the Namespaces exist, as far as they will be.
  /// If this throws Cancelled, a step whose `writes` is set and whose `wrote` is not was never tried.
  void execute(const Context& context, Plan& plan, const PlanRequest& request, const std::string& commit,
               const std::function<void()>& afterDefinitions);

 private:
  void applyStage(const Context& context, Plan& plan, plan::Stage stage, const std::string& commit);
  void applyOne(const Context& context, Work& work, const std::string& commit) const;

  struct Redefinition {
    TimePoint time;
    bool breaking = false;
  };
  /// The CRDs that we have just changed, by group and kind.
  std::map<std::pair<std::string, std::string>, Redefinition> redefined_;
};

}  // namespace crdsync::engine
