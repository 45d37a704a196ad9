#include "safety/impact_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "safety/authorship.h"
#include "safety/listings.h"

namespace crdsync::safety {

using schema::Risk;

ImpactCheck::ImpactCheck(schema::Crd live, schema::Crd proposed, const std::string& rewriteVia)
    : live_(std::move(live)),
      proposed_(std::move(proposed)),
      diff_(diffCrds(live_, proposed_, rewriteVia)),
      evidence_(diff_.changes.size()) {
  const std::vector<Listing> listings = planListings(live_, diff_);
  schema::Patterns patterns;
  for (std::size_t index = 0; index < listings.size(); ++index) {
    const schema::Passage& passage = diff_.passages[index];
    for (const std::size_t risk : listings[index].unseen) {
      evidence_[risk].unseenIn = passage.from.name;
      if (diff_.changes[risk].risk() != Risk::ToStatus) unseenVersions_.insert(passage.from.name);
    }
    if (listings[index].version.empty()) continue;
    for (const std::size_t risk : passage.risks) evidence_[risk].judged = true;
    std::vector<Examination>& together = examinations_[listings[index].version];
    together.push_back({&passage, PassageJudge(passage, live_, patterns)});
    together.back().agreesWithFirst =
        together.size() > 1 && together.back().judge.agreesWith(together.front().judge);
  }
}

std::vector<std::string> ImpactCheck::versionsToList() const {
  std::vector<std::string> versions(examinations_.size());
  std::ranges::transform(examinations_, versions.begin(), [](const auto& entry) { return entry.first; });
  return versions;
}

void ImpactCheck::examine(const std::string& version, Subject& subject) {
  const auto found = examinations_.find(version);
  if (found == examinations_.end()) return;
  const std::optional<Json> rewritten = subject.plannedRewrite();
  bool passesFirst = false;
  for (const Examination& examination : found->second) {
    const PassageJudge& judge = examination.judge;
    noteValues(examination, subject);
    PassageJudge::Harms harms =
        passesFirst && examination.agreesWithFirst ? PassageJudge::Harms() : judge.harmsTo(subject.object);
    if (&examination == &found->second.front()) passesFirst = harms.size() == 0;
    record(examination, std::move(harms), subject);
    if (!rewritten) continue;
    for (const schema::Harm& overwrite : judge.overwritesOf(*rewritten, subject.object))
      recordFailure(examination, overwrite, subject);
    if (!judge.judgesRewrites()) continue;
    for (const schema::Harm& refusal : judge.refusalsOf(*rewritten, subject.object))
      recordCelFailure(examination, refusal, subject);
  }
}

void ImpactCheck::record(const Examination& examination, PassageJudge::Harms harms, Subject& subject) {
  const schema::Passage* passage = examination.passage;
  const PassageJudge& judge = examination.judge;
  const std::size_t unexcused = harms.size();
  if (const auto after = unexcused > 0 ? subject.afterCommit() : std::nullopt) {
    if (after->is_null()) harms = {};
    judge.dropCured(harms, *after);
    if (subject.isRewrittenElsewhere) harms.failures.clear();
    subject.excused |= harms.size() < unexcused;
  }
  for (const schema::Harm& loss : harms.losses) {
    const schema::Difference dropped{Rule::ValueDropped, Risk::ToObjects,
                                     "value is dropped as a result of other changes"};
    const std::size_t culprit = blame(*passage, {dropped, judge.path(loss), loss.cause});
    evidence_[culprit].affected.add(subject, loss.location);
    subject.stakes.losses.push_back({loss.location});
  }
  for (const schema::Harm& failure : harms.failures) recordFailure(examination, failure, subject);
  // The next write stores them, and then no revert of the CRD makes the object valid again.
  if (!harms.failures.empty())
    std::ranges::move(judge.harmfulDefaultsOf(subject.object), std::back_inserter(subject.stakes.losses));
}

void ImpactCheck::recordFailure(const Examination& examination, const schema::Harm& failure,
                                Subject& subject) {
  subject.stakes.refused.push_back(failure.location);
  if (failure.celRule) return recordCelFailure(examination, failure, subject);
  // Each key of a map that turns atomic may go by itself, so a restore puts each back by itself.
  if (const Json* map =
          failure.cause == schema::kMapType ? valueAt(subject.object, failure.location) : nullptr) {
    for (const auto& [key, value] : membersOf(*map))
      subject.stakes.losses.push_back({failure.location / key});
  }
  if (failure.cause == schema::kListType) subject.stakes.losses.push_back({failure.location});
  const schema::Difference failed{
      Rule::ValidationFailed, Risk::ToObjects,
      "other changes to the schema break a validation rule: " + abbreviate(failure.message, 160)};
  const std::size_t culprit =
      blame(*examination.passage, {failed, examination.judge.path(failure), failure.cause});
  evidence_[culprit].affected.add(subject, failure.location);
  std::string& message = diff_.changes[culprit].change.difference.message;
  constexpr std::string_view kRemark = "; a pattern can't be evaluated";
  if (failure.cause == schema::kUndecided && !message.ends_with(kRemark)) message += kRemark;
}

void ImpactCheck::recordCelFailure(const Examination& examination, const schema::Harm& failure,
                                   const Subject& subject) {
  const schema::Passage& passage = *examination.passage;
  const FieldPath path = examination.judge.path(failure);
  const std::string message = schema::explainCelFailure(failure);
  const auto [entry, isNew] = celFailures_.try_emplace({passage.to.name, path, message}, evidence_.size());
  if (isNew) {
    const schema::Difference difference{Rule::CelRuleChanged, Risk::ToObjects, message};
    const schema::Change change{difference, path, failure.cause};
    diff_.changes.push_back({passage.to.name, placedIn(passage.to, change)});
    evidence_.emplace_back();
  }
  evidence_[entry->second].affected.add(subject, failure.location);
  for (const std::size_t index : passage.risks) {
    const schema::Change& change = diff_.changes[index].change;
    evidence_[index].isSpelledOut |= change.cause == schema::kCelKeyword && change.path == path;
  }
}

void ImpactCheck::noteValues(const Examination& examination, Subject& subject) {
  const Json& object = subject.object;
  bool mayChangeDefault = false;
  for (const std::size_t index : examination.passage->risks) {
    const schema::Change& change = diff_.changes[index].change;
    const Rule rule = change.difference.rule;
    mayChangeDefault |= rule == Rule::DefaultChanged || rule == Rule::FieldRemoved;
    const bool unevaluated = change.difference.risk == Risk::Unevaluated;
    if ((!unevaluated && rule != Rule::FieldRemoved) ||
        locationsIn(object, change.path.value_or(FieldPath())).empty())
      continue;
    evidence_[index].hasValues = true;
    if (unevaluated) evidence_[index].affected.add(subject);
  }
  if (!mayChangeDefault || readsChangingDefault_) return;
  PassageJudge::Harms harms{.losses = examination.judge.changingDefaultsOf(object)};
  if (storesDefaults_) {
    readsChangingDefault_ = harms.size() > 0;
  } else if (!wasWrittenUnder(live_, object)) {
    record(examination, std::move(harms), subject);
  }
}

/// The nearest change at or above the harm, by preference one with its cause. Failing that, the harm becomes
/// a change of its own.
std::size_t ImpactCheck::blame(const schema::Passage& passage, schema::Change harm) {
  harm = placedIn(passage.to, std::move(harm));
  std::optional<std::size_t> best;
  std::pair<std::size_t, bool> bestFit;
  for (const std::size_t index : passage.risks) {
    const schema::Change& change = diff_.changes[index].change;
    if (!change.path && change.cause == harm.cause) return index;
    if (change.cause == schema::kCelKeyword) continue;
    if (!change.path || change.difference.risk != harm.difference.risk || !harm.path->isWithin(*change.path))
      continue;
    if (const std::pair fit(change.path->steps().size() + 1, change.cause == harm.cause); fit > bestFit) {
      best = index;
      bestFit = fit;
    }
  }
  if (best) return *best;
  const auto [added, isNew] =
      sideEffects_.try_emplace({passage.to.name, *harm.path, harm.cause}, evidence_.size());
  if (isNew) {
    diff_.changes.push_back({passage.to.name, std::move(harm)});
    evidence_.emplace_back();
  }
  return added->second;
}

void ImpactCheck::couldNotList(const std::string& version, const std::string& reason) {
  const auto found = examinations_.find(version);
  if (found == examinations_.end()) return;
  for (const Examination& examination : found->second) {
    for (const std::size_t risk : examination.passage->risks) evidence_[risk].whyUnlistable = reason;
  }
}

std::optional<Finding> ImpactCheck::findingOf(std::size_t index) const {
  const schema::VersionChange& change = diff_.changes[index];
  const Evidence& evidence = evidence_[index];
  std::optional<std::string> whyUnlistable = evidence.whyUnlistable;
  if (!evidence.unseenIn.empty() && !unseenSetAside_)
    whyUnlistable = fmt::format("version {} is not served", evidence.unseenIn);

  Finding finding = change.finding();
  if (change.risk() == Risk::ToStatus || change.risk() == Risk::ToClients) {
    finding.impact = Impact::Advisory;
  } else {
    finding.impact = !evidence.affected.empty() ? Impact::Harmful
                     : whyUnlistable            ? Impact::Unlistable
                                                : Impact::None;
    if (whyUnlistable) finding.message += "; could not list the objects: " + *whyUnlistable;
  }
  if (change.risk() == Risk::ToClients || !evidence.affected.empty() || (evidence.judged && !whyUnlistable))
    finding.affected = evidence.affected.summary();
  if ((change.latent || evidence.isSpelledOut) && !finding.holds()) return std::nullopt;
  return finding;
}

std::vector<Finding> ImpactCheck::findings() const {
  std::vector<Finding> findings;
  for (std::size_t index = 0; index < evidence_.size(); ++index) {
    if (auto finding = findingOf(index)) findings.push_back(std::move(*finding));
  }
  schema::sortFindings(findings);
  return findings;
}

std::vector<ImpactCheck::RemovedField> ImpactCheck::removedFields() const {
  std::vector<RemovedField> fields;
  for (std::size_t index = 0; index < evidence_.size(); ++index) {
    const schema::VersionChange& change = diff_.changes[index];
    if (change.latent || change.change.difference.rule != Rule::FieldRemoved ||
        change.risk() != Risk::ToObjects)
      continue;
    fields.push_back({*change.change.path, evidence_[index].hasValues || evidence_[index].whyUnlistable});
  }
  return fields;
}

}  // namespace crdsync::safety
