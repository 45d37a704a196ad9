#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "engine/context.h"
#include "engine/work.h"

namespace crdsync::engine {

/// Checks and shows the steps of a plan, judging the state after the whole change. Safe from any thread.
class Previewer {
 public:
  Previewer(const Context& context, const Locations& source, const Plan& plan, std::string commit);

  /// Fails the step if it would be refused.
  ObjectReport preview(Work& work);
  bool wouldFail(Work work);

 private:
  struct Check {
    std::string unchecked;  ///< Why the server did not check it.
    Json stored;            ///< The content as the server would store it, or null if unknown.
  };

  Check check(Work& work, const Json& live, const Json& after);
  Check checkCrd(Work& work, const Json& live, const Json& after);
  Check dryRun(Work& work, const Json& live, const Json& after);
  Json sendDryRun(const Work& work, const Json& live, const Json& body, const Json& after);
  [[nodiscard]] std::string newObjectNamedIn(const std::string& message) const;
  /// The source's, else the cluster's, else null.
  const Json& crdOf(const Work& work);

  const Context& context_;
  const Locations& source_;
  std::string commit_;
  std::set<std::string> created_;
  std::set<ObjectId> changingCrds_;
  std::mutex mutex_;
  std::map<std::string, Json> crds_;
};

}  // namespace crdsync::engine
