#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "safety/passage_judge.h"
#include "safety/subject.h"

namespace crdsync::safety {

/// Finds the live objects that the schemas of a proposed CRD would harm. The caller lists them and hands them
/// in one by one.
class ImpactCheck {
 public:
  /// `live` is the CRD as read from the cluster, with its status. diffCrds describes `rewriteVia`.
  ImpactCheck(schema::Crd live, schema::Crd proposed, const std::string& rewriteVia = {});
  ImpactCheck(const ImpactCheck&) = delete;
  ImpactCheck& operator=(const ImpactCheck&) = delete;

  /// The versions in which the objects must be listed. Empty if the change provably widens.
  [[nodiscard]] std::vector<std::string> versionsToList() const;
  /// The versions that are not served, but may store values at risk which no served version shows.
  [[nodiscard]] const std::set<std::string>& unseenVersions() const { return unseenVersions_; }
  /// Those values are judged later, or there is no object at all.
  void setUnseenAside() { unseenSetAside_ = true; }

  /// Nobody will store the old defaults first, so an object that may only read one loses it.
  void leaveDefaultsUnstored() { storesDefaults_ = false; }

  /// Judges an object that was listed in `version`.
  void examine(const std::string& version, Subject& subject);
  void couldNotList(const std::string& version, const std::string& reason);

  /// As compareCrds, with each finding's impact and affected objects.
  [[nodiscard]] std::vector<Finding> findings() const;

  /// Some object reads a default that changes or goes, and may not have it stored.
  [[nodiscard]] bool readsChangingDefault() const { return readsChangingDefault_; }

  struct RemovedField {
    FieldPath path;
    bool mayBeStored = false;
  };
  /// The fields that the change takes from a version.
  [[nodiscard]] std::vector<RemovedField> removedFields() const;

 private:
  /// What the objects have shown about one change.
  struct Evidence {
    bool judged = false;
    bool hasValues = false;     ///< Be they only defaults.
    bool isSpelledOut = false;  ///< Other findings name the CEL rules that fail.
    std::string unseenIn;
    std::optional<std::string> whyUnlistable;
    AffectedObjects affected;
  };
  struct Examination {
    const schema::Passage* passage;
    PassageJudge judge;
    bool agreesWithFirst = false;  ///< Of those that are listed in the same version.
  };

  void record(const Examination& examination, PassageJudge::Harms harms, Subject& subject);
  void recordFailure(const Examination& examination, const schema::Harm& failure, Subject& subject);
  void recordCelFailure(const Examination& examination, const schema::Harm& failure, const Subject& subject);
  void noteValues(const Examination& examination, Subject& subject);
  std::size_t blame(const schema::Passage& passage, schema::Change harm);
  [[nodiscard]] std::optional<Finding> findingOf(std::size_t index) const;

  schema::Crd live_;
  schema::Crd proposed_;
  schema::CrdDiff diff_;
  std::vector<Evidence> evidence_;                                ///< One for each change of diff_.
  std::map<std::string, std::vector<Examination>> examinations_;  ///< By the version to list.
  std::map<std::tuple<std::string, FieldPath, std::string_view>, std::size_t> sideEffects_;
  /// The changes that stand for one way of failing one CEL rule, by version, path and message.
  std::map<std::tuple<std::string, FieldPath, std::string>, std::size_t> celFailures_;
  std::set<std::string> unseenVersions_;
  bool unseenSetAside_ = false;
  bool storesDefaults_ = true;
  bool readsChangingDefault_ = false;
};

}  // namespace crdsync::safety
