#pragma once

#include <memory>
#include <string>
#include <vector>

#include "crdsync/finding.h"
#include "schema/crd.h"

namespace crdsync::safety {

/// Finds the live objects that a CRD change would harm. The caller lists them and hands them in one by one,
/// so memory does not grow with their number.
class ImpactCheck {
 public:
  /// `live` is the CRD as read from the cluster, with its status. Neither argument need outlive the call.
  ImpactCheck(const schema::Crd& live, const schema::Crd& proposed);
  ~ImpactCheck();

  /// The versions in which the objects must be listed. Empty if the change is not risky.
  [[nodiscard]] std::vector<std::string> versionsToList() const;

  /// Judges `object`, which was listed in `version`. If the same revision rewrites it, `rewritten` is the
  /// object as it will be then: what that no longer holds is no loss.
  void examine(const std::string& version, const Json& object, const Json* rewritten = nullptr);

  void couldNotList(const std::string& version, const std::string& reason);

  /// As compareCrds, with each finding's impact and affected objects.
  [[nodiscard]] std::vector<Finding> findings() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace crdsync::safety
