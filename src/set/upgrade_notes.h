#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/json.h"

namespace crdsync {

/// What the annotation crdsync.io/upgrade remembers of a CRD, since reading the CRD does not show it.
struct UpgradeNotes {
  /// Versions that are served, though their webhook has not been shown to keep every value.
  std::vector<std::string> untried;
  bool untriedAddress = false;  ///< The same for every version: the webhook itself is new.
  bool fenced = false;          ///< The schemas' `not: {}` are ours.
  /// The fields that crdsync removed while objects may have stored values in them, with a hash of their
  /// types.
  std::map<std::string, std::string> dropped;
  /// The storage version before a trial that release 0.1.0 began. It is read from crdsync.io/trial.
  std::string trialFrom;

  /// The CRD is between two manifests.
  [[nodiscard]] bool isUnderWay() const {
    return !untried.empty() || untriedAddress || fenced || !trialFrom.empty();
  }

  /// Throws RemoteError if they are in a later format.
  static UpgradeNotes of(const Json& crd);
  /// Empty if there is nothing to remember.
  [[nodiscard]] std::string text() const;
};

}  // namespace crdsync
