#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "safety/conversion_check.h"
#include "safety/excuses.h"
#include "safety/hidden_values_check.h"
#include "safety/impact_check.h"
#include "safety/managers_check.h"
#include "safety/standing_accepts.h"
#include "safety/usage_check.h"

namespace crdsync::safety {

/// What going from one CRD to another would do to the live objects, and what has to happen first.
struct Assessment {
  std::vector<Finding> findings;  ///< With the accepted ones marked.
  std::optional<Outcome> hold;

  std::string whyUntried;          ///< The conversion webhook can't be called, and nobody has accepted that.
  bool liveWebhookIsDown = false;  ///< So that the objects can't even be listed.
  std::set<ObjectId> excused;      ///< They are unharmed only once the commit has rewritten or deleted them.
  bool readsChangingDefault = false;   ///< The old default must be stored first.
  std::set<FieldPath> mayHideValues;   ///< New fields that must be looked into first.
  std::set<std::string> mustBeServed;  ///< Versions whose objects can be judged only then.

  std::optional<ObjectId> sample;  ///< One of the objects that were examined.
  bool dependsOnObjects = false;   ///< An object that is written meanwhile could change the verdict.
  std::vector<ImpactCheck::RemovedField> removedFields;
};

/// What is asked of an Assessor, besides the two CRDs.
struct Terms {
  std::string rewriteVia;  ///< The version through which crdsync will write every object, if any.
  StandingAccepts accepts;
  UpgradeNotes notes;  ///< Of the live CRD.
  const Targets* source = nullptr;
  Excuses* excuses = nullptr;
  bool mayReveal = false;     ///< The CRD can first be made to show what it hides. Otherwise that holds.
  bool onlyPreviews = false;  ///< The manifest is not trusted with the objects.
  bool inOneWrite = false;    ///< Nothing prepares the objects: no default is stored, and no manager renamed.
  bool isForecast = false;    ///< The API server may not have the CRD that is given as live yet.
};

/// Decides whether a change of a CRD is safe. Every hold of a CRD comes from here.
class Assessor {
 public:
  /// `context` must outlive it. Throws RemoteError.
  Assessor(const Context& context, Json live, Json proposed, Terms terms);
  Assessor(const Assessor&) = delete;
  Assessor& operator=(const Assessor&) = delete;

  /// The versions whose objects decide the verdict.
  [[nodiscard]] std::set<std::string> decidingVersions() const;

  /// Those, and the versions that are listed for the sake of other findings.
  [[nodiscard]] std::set<std::string> versionsToList() const;

  /// Lists and examines the objects, unless the change provably only widens. Throws RemoteError if the server
  /// can't be reached.
  void examineAll();
  /// Examines objects that the caller has read in `version`, and returns what is at stake in each.
  std::vector<Stakes> examine(const std::string& version, const std::vector<Json>& objects);
  /// Lists and examines the objects once more, and hands over each. It leaves out the versions that could not
  /// be listed before. Throws RemoteError.
  void listStakes(const std::function<void(Json, Stakes)>& visit);

  /// Without a watch, what is written meanwhile would go unseen. That counts like a list that failed.
  void couldNotRead(const std::string& version, const kube::ApiError& refusal);

  [[nodiscard]] Assessment conclude() const;

 protected:
  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const schema::Crd& live() const { return live_; }

 private:
  [[nodiscard]] std::optional<Json> afterCommit(Subject& subject) const;
  [[nodiscard]] std::optional<Json> plannedRewrite(const Json& object) const;

  [[nodiscard]] std::set<std::string> unseenVersions() const;
  [[nodiscard]] bool looksForHiddenValues() const { return terms_.mayReveal || terms_.inOneWrite; }

  void addNoBackupFinding(std::vector<Finding>& findings) const;
  [[nodiscard]] std::optional<Outcome> holdForAnUntriedRewrite() const;

  const Context& context_;
  Terms terms_;
  schema::Crd live_;
  schema::Crd proposed_;
  ImpactCheck impact_;
  ConversionCheck conversion_;
  UsageCheck usage_;
  ManagersCheck managers_;
  HiddenValuesCheck hidden_;

  std::optional<ObjectId> sample_;
  std::set<ObjectId> excused_;
  std::set<std::string> mustBeServed_;
  std::map<std::string, kube::ApiError> refusals_;  ///< By the version that could not be listed.
  std::set<std::string> unlisted_;                  ///< Those of them for which the list itself failed.
  std::string usageVersion_;
};

/// Lists, examines and concludes.
Assessment assess(const Context& context, Json live, Json proposed, Terms terms);

}  // namespace crdsync::safety
