#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/encoding.h"
#include "core/keys.h"
#include "core/text.h"
#include "guard/inquiry.h"
#include "guard/ledger.h"
#include "safety/accepts.h"
#include "ssa/field_set.h"
#include "upgrade/forms.h"
#include "upgrade/safekeeping.h"
#include "upgrade/watched_assessor.h"

namespace crdsync::guard {
namespace {

/// One that the writer itself put on the live CRD, and now leaves out, was its word on an earlier change.
std::vector<std::string> acceptsIn(const Review& review) {
  std::vector<std::string> accepts = safety::acceptsAnnotatedOn(review.proposed);
  const FieldPath annotation{"metadata", "annotations", keys::kAccept};
  if (ssa::managersAt(review.live, annotation).contains(stringAt(review.options, "fieldManager")))
    return accepts;
  for (std::string& accept : safety::acceptsAnnotatedOn(review.live)) {
    if (!contains(accepts, accept)) accepts.push_back(std::move(accept));
  }
  return accepts;
}

std::string trustedByConversion(const Json& crd) {
  return fromBase64(stringAt(crd, "spec", "conversion", "webhook", "clientConfig", "caBundle")).value_or("");
}

bool isPreparedByApply(const Finding& finding) {
  return hasRule(finding, Rule::DefaultChanged) || hasRule(finding, Rule::HiddenValues) ||
         hasRule(finding, Rule::ConversionUntried);
}

class ChangeInquiry : public Inquiry {
 public:
  ChangeInquiry(const Means& means, const Context& prompt, Review review)
      : means_(means),
        keeper_{means.writer, false,
                [this](const backup::Notice& notice) {
                  backupMessage_ = notice.note.message;
                  means_.announce(notice);
                }},
        given_(acceptsIn(review)),
        // A dry run may come from a pull request, which must not be able to collect the objects.
        withholdsObjects_(review.dryRun && !schema::webhookAddressOf(review.proposed).is_null() &&
                          schema::webhookAddressOf(review.proposed) != schema::webhookAddressOf(review.live)),
        digest_(sha256Hex(at(review.proposed, "spec").dump())),
        baseline_(upgrade::baselineOf(std::move(review.live),
                                      schema::Crd::outline(review.proposed).storageVersion())),
        identity_({{"metadata", at(baseline_.crd, "metadata")},
                   {"spec", {{"names", at(baseline_.crd, "spec", "names")}}}}) {
    recall(prompt);
    noteBundle(review.proposed);
    prompt.reader.serverVersion(prompt.stop);  // The assessor then finds it in the cache.
    // Without the live CRD's managedFields, no accept is taken for one that crdsync applied.
    const Json noted = {
        {"metadata", {{"name", name()}, {"annotations", {{keys::kUpgrade, baseline_.notes.text()}}}}}};
    accepts_ = {means_.context.policy, noted, given_, digest_};
    assessor_.emplace(means_.context, baseline_.crd, std::move(review.proposed),
                      safety::Terms{.accepts = accepts_,
                                    .notes = baseline_.notes,
                                    .onlyPreviews = withholdsObjects_,
                                    .inOneWrite = true});
  }

  [[nodiscard]] std::string key() const override {
    return toJsonText({at(identity_, "metadata", "uid"), at(identity_, "metadata", "generation"), digest_,
                       given_, withholdsObjects_});
  }
  [[nodiscard]] bool needsObjects() const override { return !assessor_->versionsToList().empty(); }
  [[nodiscard]] bool hasLostTrack() override {
    return unsaved_.size() > kMostWrites || std::ranges::any_of(assessor_->watches(), [](auto& watch) {
             return watch.second.hasLostTrack(kMostWrites);
           });
  }

  Decision decide(bool dryRun) override {
    if (!std::exchange(hasListed_, true)) {
      assessor_->watch(assessor_->versionsToList());
      assessor_->examineAll();
    }
    safety::Assessment assessment = catchUp();
    if (!denies(assessment) && upgrade::letsGo(assessment) && !safekeeping_) {
      if (!contains(assessment.findings, nameOf(Rule::NoBackup), &Finding::rule))
        keeper_.probe(means_.context);
      if (!dryRun) {
        safekeeping_.emplace(means_.context, keeper_, backupName(), identity_,
                             upgrade::Safekeeping::Before::CrdWrite);
        safekeeping_->saveListed(*assessor_, assessment);
        assessment = catchUp();
      }
    }
    if (denies(assessment))
      return {.denial = explain(assessment),
              .isFinal = !assessment.hold || assessment.hold->retry != Retry::Soon};
    if (!dryRun) {
      if (safekeeping_) safekeeping_->saveWritten(std::exchange(unsaved_, {}), assessment);
      remember(assessment);
    }
    return {.warnings = warningsOf(assessment, dryRun)};
  }

 private:
  [[nodiscard]] const std::string& name() const { return stringAt(identity_, "metadata", "name"); }
  [[nodiscard]] std::string backupName() const { return backup::nameFor(identity_, digest_); }
  [[nodiscard]] bool denies(const safety::Assessment& assessment) const {
    return assessment.hold || (!assessment.whyUntried.empty() && !withholdsObjects_);
  }

  void recall(const Context& prompt) {
    const Ledger ledger = Ledger::read(prompt, identity_);
    for (const auto& [accept, generation] : ledger.used) {
      if (ledger.hasSpent(accept, identity_)) baseline_.notes.spent[accept] = {};
    }
    baseline_.notes.dropped.insert(ledger.dropped.begin(), ledger.dropped.end());
  }

  /// An injector may replace the bundle before the webhook has its new certificate, so that is only worth a
  /// warning. Nothing explains taking the bundle away.
  void noteBundle(const Json& proposed) {
    const std::string before = trim(trustedByConversion(baseline_.crd));
    if (before.empty() || schema::webhookAddressOf(proposed) != schema::webhookAddressOf(baseline_.crd))
      return;
    baseline_.notes.untriedAddress |= trustedByConversion(proposed).empty();
    replacesBundle_ = trustedByConversion(proposed).find(before) == std::string::npos;
  }

  void remember(const safety::Assessment& assessment) const {
    UpgradeNotes spending;
    accepts_.spend(spending, safety::acceptedKeys(assessment.findings), {});
    Ledger news{.dropped = upgrade::droppedFields(baseline_.crd, assessment.removedFields)};
    for (const auto& [accept, changes] : spending.spent)
      news.used[accept] = LiveState::of(at(identity_, "metadata")).generation;
    if (!news.used.empty() || !news.dropped.empty()) news.store(means_.context, means_.writer, identity_);
  }

  safety::Assessment catchUp() {
    std::vector<backup::Entry> late = assessor_->examineLateWrites();
    // A backup that has not begun will list them.
    if (safekeeping_)
      unsaved_.insert(unsaved_.begin(), std::move_iterator(late.begin()), std::move_iterator(late.end()));
    return assessor_->conclude();
  }

  [[nodiscard]] std::string explain(const safety::Assessment& assessment) const {
    std::vector<Finding> findings = assessment.findings;
    std::set<std::string> keys = safety::acceptedKeys(findings);
    std::set<std::string> ways;
    for (Finding& finding : findings) {
      if (hasRule(finding, Rule::ConversionUntried) && !finding.accepted && !withholdsObjects_)
        finding.impact = Impact::Unlistable;
      if (!finding.holds()) continue;
      keys.insert(finding.acceptKey());
      if (!finding.fix.empty()) ways.insert("First run: " + finding.fix);
      if (isPreparedByApply(finding) || assessment.liveWebhookIsDown)
        ways.insert(
            "crdsync can make this change in safe steps. Save the new CRD in a file, and run: crdsync apply "
            "--hand-back -f "
            "FILE");
    }
    if (ways.empty() && schema::Crd::outline(baseline_.crd).readableVersion().empty())
      ways.insert("Serve a version first, so that the guard can read the objects");
    if (ways.empty())
      ways.insert(contains(findings, Impact::Harmful, &Finding::impact)
                      ? "Fix the objects first"
                      : "Let the guard list and watch the objects, by granting that in its ClusterRole");
    std::vector<std::string> accepts(keys.size());
    std::ranges::transform(keys, accepts.begin(),
                           [&](const std::string& key) { return accepts_.unspent(key); });
    return fmt::format(
        "{} is not changed: {}. {}. To accept this instead (the guard then backs up the objects at risk), "
        "run this command, or put its annotation on the CRD's manifest: {} {}",
        name(), safety::explainHolds(findings), join({ways.begin(), ways.end()}, ". "),
        annotatingCommand(name()), shellQuote(fmt::format("{}={}", keys::kAccept, join(accepts, ","))));
  }

  [[nodiscard]] std::vector<std::string> warningsOf(const safety::Assessment& assessment, bool dryRun) const {
    const ObjectReport report{.name = name(), .findings = assessment.findings};
    std::vector<std::string> warnings = safety::cautions({report});
    if (replacesBundle_)
      warnings.push_back(name() +
                         ": its CA bundle is replaced. Unless the new bundle fits the conversion webhook's "
                         "certificate, no object can be converted");
    if (dryRun && upgrade::letsGo(assessment))
      warnings.push_back(name() + ": the objects that the accepted change puts at risk will be backed up");
    if (!dryRun && !backupMessage_.empty()) warnings.push_back(name() + ": " + backupMessage_);
    return warnings;
  }

  Means means_;
  backup::Keeper keeper_;
  std::vector<std::string> given_;
  bool withholdsObjects_;
  std::string digest_;
  upgrade::Form baseline_;
  Json identity_;  ///< The live CRD without its versions.
  safety::StandingAccepts accepts_;
  std::optional<upgrade::WatchedAssessor> assessor_;
  bool replacesBundle_ = false;
  bool hasListed_ = false;
  std::optional<upgrade::Safekeeping> safekeeping_;
  std::vector<backup::Entry> unsaved_;  ///< The latest first.
  std::string backupMessage_;
};

}  // namespace

std::unique_ptr<Inquiry> inquireIntoChange(const Means& means, const Context& prompt, Review review) {
  return std::make_unique<ChangeInquiry>(means, prompt, std::move(review));
}

Decision decideOnOwnWrite(const Context& context, const Review& review) {
  if (review.proposed.is_null()) return {};
  const UpgradeNotes before = UpgradeNotes::of(review.live);
  for (const auto& [accept, changes] : UpgradeNotes::of(review.proposed).spent) {
    if (!before.spent.contains(accept) && Ledger::read(context, review.live).hasSpent(accept, review.live)) {
      return {.denial = fmt::format(
                  "an earlier change has spent {0} in {1}, and an accept covers only one change. Remove it "
                  "from the annotation, or accept this change too by giving it a new number, as in {2}@2",
                  accept, keys::kAccept, safety::withoutRenewal(accept))};
    }
  }
  return {};
}

}  // namespace crdsync::guard
