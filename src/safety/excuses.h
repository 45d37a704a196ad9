#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "set/step.h"

namespace crdsync::safety {

class WriteTrial;

/// The rewrites and deletions of a plan that may excuse a risky change of a CRD. The CRD narrows only once
/// they have happened. So that it is not widened for nothing, each is tried in a dry run when it is first
/// asked for. Safe from any thread.
class Excuses {
 public:
  /// `deletions` holds the path of each custom object that the plan deletes. With `onlyPreviews`, someone
  /// else will carry the plan out. The first three must outlive this object.
  Excuses(const Context& context, const Targets& source, const std::vector<Step>& steps,
          std::map<ObjectId, std::string> deletions, bool onlyPreviews);
  ~Excuses();

  /// The target that will be applied over the object, or null.
  const Target* rewriteOf(const ObjectId& id, const schema::Crd& live, const schema::Crd& proposed);
  /// The same, without asking whether that will succeed.
  [[nodiscard]] const Target* plannedRewriteOf(const ObjectId& id) const {
    return writes_.contains(id) ? &writes_.at(id)->target : nullptr;
  }
  /// Why rewriteOf() could not try the object's rewrite with its webhook, or "".
  std::string whyUntried(const ObjectId& id);
  bool isPruned(const ObjectId& id);

 private:
  /// An excusing write comes before the storage version changes, and before the live webhook goes.
  bool losesValuesMeanwhile(const Step& step, const schema::Crd& live, const schema::Crd& proposed);
  /// Adds those that succeed to `succeeding`. Each gets one short attempt: a webhook that is down must not
  /// stop the agent.
  void tryOut(const std::vector<ObjectId>& ids, std::set<ObjectId>& succeeding,
              const std::function<bool(const Context&, const ObjectId&)>& attempt) const;

  const Context& context_;
  const Targets& source_;
  const std::vector<Step>& steps_;
  std::map<ObjectId, std::string> deletions_;
  bool onlyPreviews_ = false;
  std::map<ObjectId, const Step*> writes_;
  std::set<std::pair<std::string, std::string>> kindsTried_;
  std::mutex mutex_;
  std::set<ObjectId> rewritten_;
  /// By the CRD's name and resourceVersion, so that a webhook that was down gets another try in the next
  /// step.
  std::map<std::pair<std::string, std::string>, std::unique_ptr<WriteTrial>> trials_;
  std::map<ObjectId, bool> losesMeanwhile_;
  std::map<ObjectId, std::string> whyUntried_;
  std::optional<std::set<ObjectId>> pruned_;
};

}  // namespace crdsync::safety
