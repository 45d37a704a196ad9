#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "schema/validate/pattern.h"
#include "set/step.h"

namespace crdsync::safety {

/// Asks what the server would make of the steps of a plan, once the whole plan is applied. Safe from any
/// thread.
class DryRunner {
 public:
  struct Answer {
    std::string unchecked;  ///< Why the server did not check it.
    Json stored;            ///< The content as the server would store it, or null if unknown.
    std::optional<Outcome> refusal;
    bool dropsBlockers = false;  ///< `stored` lacks some of what an apply alone would leave.
  };

  DryRunner(const Targets& source, const std::vector<Step>& steps, std::string commit);

  /// `after` is the step's content over `live`. Throws RemoteError if the server refuses the step.
  Answer ask(const Context& context, const Step& step, const Json& live, const Json& after);
  /// One attempt, within the deadline of `context`.
  bool wouldFail(const Context& context, const Step& step);

 private:
  Answer askAboutCrd(const Context& context, const Step& step, const Json& live, const Json& after);
  Answer askAboutObject(const Context& context, const Step& step, const Json& live, const Json& after);
  Answer askServer(const Context& context, const Step& step, const Json& live, const Json& after);
  [[nodiscard]] std::string newObjectNamedIn(const std::string& message) const;
  /// The source's, else the cluster's, else nothing.
  const std::optional<schema::Crd>& crdOf(const Context& context, const Target& target);

  const Targets& source_;
  std::string commit_;
  std::set<std::string> created_;
  std::set<ObjectId> changingCrds_;
  schema::Patterns patterns_;
  std::mutex mutex_;
  std::map<std::string, std::optional<schema::Crd>> crds_;
};

}  // namespace crdsync::safety
