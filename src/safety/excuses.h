#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "set/step.h"

namespace crdsync::safety {

/// The rewrites and deletions of a plan that may excuse a risky change of a CRD. One that then fails would
/// leave the harm, so each is tried in a dry run before it counts. That happens only when it is asked for.
class Excuses {
 public:
  /// Excuses nothing.
  Excuses() = default;
  /// `deletions` holds the path of each object that the plan deletes. With `onlyPreviews`, someone else will
  /// carry the plan out. The first three must outlive this object.
  Excuses(const Context& context, const Targets& source, const std::vector<Step>& steps,
          std::map<ObjectId, std::string> deletions, bool onlyPreviews);

  /// The target that will be applied over the object, or null.
  const Target* rewriteOf(const ObjectId& id, const schema::Crd& live);
  bool isPruned(const ObjectId& id);

  /// What the plan intends for the object, untried: the digest of the manifest to apply or "", and deletion.
  [[nodiscard]] std::pair<std::string, bool> intentFor(const ObjectId& id) const;

 private:
  /// Adds those that succeed to `succeeding`. Each gets one short attempt: a webhook that is down must not
  /// stop the agent.
  void tryOut(const std::vector<ObjectId>& ids, std::set<ObjectId>& succeeding,
              const std::function<bool(const Context&, const ObjectId&)>& attempt) const;

  const Context* context_ = nullptr;
  const Targets* source_ = nullptr;
  const std::vector<Step>* steps_ = nullptr;
  std::map<ObjectId, std::string> deletions_;
  bool onlyPreviews_ = false;
  std::map<ObjectId, const Step*> writes_;
  std::set<std::pair<std::string, std::string>> kindsTried_;
  std::set<ObjectId> rewritten_;
  std::optional<std::set<ObjectId>> pruned_;
};

}  // namespace crdsync::safety
