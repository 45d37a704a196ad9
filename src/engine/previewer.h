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
  /// One attempt, within the deadline of this `context`.
  bool wouldFail(const Context& context, Work work);

 private:
  struct Check {
    std::string unchecked;  ///< Why the server did not check it.
    Json stored;            ///< The content as the server would store it, or null if unknown.
  };

  Check checkPatiently(Work& work, const Json& live, const Json& after);
  /// These throw RemoteError if the server refuses the step.
  Check check(const Context& context, Work& work, const Json& live, const Json& after);
  Check checkCrd(const Context& context, Work& work, const Json& live, const Json& after);
  Check dryRun(const Context& context, Work& work, const Json& live, const Json& after);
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
