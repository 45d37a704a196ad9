#include "safety/impact_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "safety/evidence.h"
#include "safety/judge.h"
#include "safety/listings.h"
#include "schema/diff/crd_diff.h"

namespace crdsync::safety {

class ImpactCheck::State {
 public:
  State(const schema::Crd& live, const schema::Crd& proposed)
      : live_(live), proposed_(proposed), diff_(diffCrds(live_, proposed_)) {
    evidence_.resize(diff_.changes.size());
    const std::vector<Listing> listings = planListings(live_, diff_);
    schema::Patterns patterns;
    for (std::size_t index = 0; index < listings.size(); ++index) {
      const schema::Passage& passage = diff_.passages[index];
      for (const std::size_t risk : listings[index].unseen) {
        evidence_[risk].markUnlistable(fmt::format("version {} is not served", passage.from.name));
      }
      if (listings[index].version.empty()) continue;
      for (const std::size_t risk : passage.risks) evidence_[risk].markJudged();
      trials_[listings[index].version].push_back({&passage, Judge(passage, patterns)});
    }
  }

  [[nodiscard]] std::vector<std::string> versionsToList() const {
    std::vector<std::string> versions(trials_.size());
    std::ranges::transform(trials_, versions.begin(), [](const auto& entry) { return entry.first; });
    return versions;
  }

  void examine(const std::string& version, const Json& object, const Json* rewritten) {
    const auto trials = trials_.find(version);
    if (trials == trials_.end()) return;
    // Only the webhook knows what a manifest in another version looks like in this one.
    if (rewritten != nullptr && proposed_.convertsByWebhook &&
        schema::versionOfObject(*rewritten) != version) {
      rewritten = nullptr;
    }
    std::set<std::size_t> culprits;
    for (const auto& [passage, judge] : trials->second) {
      const Judge::Harms harms =
          rewritten != nullptr ? judge.harmsTo(object, *rewritten) : judge.harmsTo(object);
      for (const schema::Harm& loss : harms.losses) {
        const schema::Difference difference{Rule::ValueDropped, schema::Risk::ToObjects,
                                            "value is dropped as a result of other changes"};
        culprits.insert(blame(*passage, {difference, judge.path(loss), loss.cause}));
      }
      for (const schema::Harm& failure : harms.failures) {
        const schema::Difference difference{Rule::ValidationFailed, schema::Risk::ToObjects,
                                            "other changes break a rule: " + failure.message};
        culprits.insert(blame(*passage, {difference, judge.path(failure), failure.cause}));
      }
    }
    for (const std::size_t culprit : culprits)
      evidence_[culprit].addObject(live_.idOf(object).qualifiedName(), trials_.size() > 1);
  }

  void couldNotList(const std::string& version, const std::string& reason) {
    const auto trials = trials_.find(version);
    if (trials == trials_.end()) return;
    for (const Trial& trial : trials->second) {
      for (const std::size_t risk : trial.passage->risks) {
        evidence_[risk].markUnlistable(reason);
      }
    }
  }

  [[nodiscard]] std::vector<Finding> findings() const {
    std::vector<Finding> findings;
    findings.reserve(evidence_.size());
    for (std::size_t index = 0; index < evidence_.size(); ++index) {
      findings.push_back(evidence_[index].appliedTo(diff_.changes[index]));
    }
    schema::sortFindings(findings);
    return findings;
  }

 private:
  struct Trial {
    const schema::Passage* passage;
    Judge judge;
  };

  /// The nearest change at or above the harm, by preference one with its cause. Failing that, the harm
  /// becomes a change of its own.
  std::size_t blame(const schema::Passage& passage, schema::Change harm) {
    harm = placedIn(passage.to, std::move(harm));
    std::optional<std::size_t> best;
    std::pair<std::size_t, bool> bestFit;
    for (const std::size_t index : passage.risks) {
      const schema::Change& change = diff_.changes[index].change;
      if (change.difference.risk != harm.difference.risk || !harm.path->isWithin(*change.path)) continue;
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

  const schema::Crd live_;
  const schema::Crd proposed_;
  schema::CrdDiff diff_;
  std::vector<Evidence> evidence_;                    ///< One for each change of diff_.
  std::map<std::string, std::vector<Trial>> trials_;  ///< By the version to list.
  std::map<std::tuple<std::string, FieldPath, std::string_view>, std::size_t> sideEffects_;
};

ImpactCheck::ImpactCheck(const schema::Crd& live, const schema::Crd& proposed)
    : state_(std::make_unique<State>(live, proposed)) {}

ImpactCheck::~ImpactCheck() = default;

std::vector<std::string> ImpactCheck::versionsToList() const { return state_->versionsToList(); }

void ImpactCheck::examine(const std::string& version, const Json& object, const Json* rewritten) {
  state_->examine(version, object, rewritten);
}

void ImpactCheck::couldNotList(const std::string& version, const std::string& reason) {
  state_->couldNotList(version, reason);
}

std::vector<Finding> ImpactCheck::findings() const { return state_->findings(); }

}  // namespace crdsync::safety
