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
  /// The spec.conversion that an untried webhook has replaced, because no object could be listed with it.
  /// The CRD is read-only meanwhile.
  Json brokenConversion;
  Json replacement;     ///< The address of that untried webhook.
  bool fenced = false;  ///< The schemas have fences.
  /// Versions that are served, and fields of each version that are declared, only to see what objects store
  /// there.
  std::vector<std::string> revealedVersions;
  std::map<std::string, std::vector<std::string>> revealedFields;
  bool revealedStorageIsWritable = false;  ///< A write through it has been shown to lose nothing.
  std::vector<std::string> retiring;  ///< Versions that the CRD has only until their objects are migrated.
  /// The fields that crdsync removed while objects may have stored values in them, with a hash of their
  /// types.
  std::map<std::string, std::string> dropped;
  /// The storage version before a trial that release 0.1.0 began. It is read from crdsync.io/trial.
  std::string trialFrom;
  /// The accepts that have let a change through, each with the unfinished changes that it still covers.
  std::map<std::string, std::vector<std::string>> spent;
  /// The accepts of the live CRD that the manifest's annotation has replaced in the middle of a change.
  std::vector<std::string> carried;
  std::string backup;  ///< The one that the unfinished change adds to.

  [[nodiscard]] bool reveals() const { return !revealedVersions.empty() || !revealedFields.empty(); }
  [[nodiscard]] bool triesAReplacement() const { return !brokenConversion.is_null(); }
  /// The CRD has fences, or a version, field or webhook that it has only in order to check something.
  [[nodiscard]] bool isBeingChecked() const {
    return fenced || reveals() || !untried.empty() || triesAReplacement() || !trialFrom.empty();
  }
  /// It has something that is to be served only for a while.
  [[nodiscard]] bool hasScaffolding() const { return isBeingChecked() || !retiring.empty(); }
  /// It is between two manifests, and the later one has yet to be proved.
  [[nodiscard]] bool isUnderWay() const { return isBeingChecked() || untriedAddress; }

  /// Throws RemoteError if they are in a later format.
  static UpgradeNotes of(const Json& crd);
  /// Empty if there is nothing to remember.
  [[nodiscard]] std::string text() const;
};

}  // namespace crdsync
