#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/json.h"
#include "crdsync/finding.h"

namespace crdsync::schema {

/// The CRD with its spec as the API server would store it: defaults filled in, empty values left out.
Json normalizeCrd(Json crd);

/// Every difference between the specs of two revisions of a CRD, sorted, with Impact::Unexamined.
std::vector<Finding> compareCrds(const Json& before, const Json& after);

/// Finds the live objects that a CRD change would harm. The caller lists them and hands them in one by one,
/// so memory does not grow with their number.
class ImpactCheck {
 public:
  /// `live` is the CRD as read from the cluster, with its status. Neither argument need outlive the call.
  ImpactCheck(const Json& live, const Json& proposed);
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

/// Why the API server would refuse to apply `object` if `crd` were installed: unknown fields and failed
/// validation, as "path: cause", without the object's values. Empty if it would accept it, CEL rules aside.
std::vector<std::string> problemsUnder(const Json& crd, const Json& object);

/// `object` as the API server would store it under `crd`: pruned, and with its defaults.
Json storedUnder(const Json& crd, Json object);

}  // namespace crdsync::schema
