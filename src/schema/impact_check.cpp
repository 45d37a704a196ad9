#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "schema/crd_change.h"
#include "schema/crd_diff.h"
#include "schema/evidence.h"
#include "schema/judge.h"
#include "schema/listing.h"

namespace crdsync::schema {
namespace {

std::string qualifiedName(const Json& object) {
  const std::string& space = stringAt(object, "metadata", "namespace");
  return (space.empty() ? "" : space + "/") + stringAt(object, "metadata", "name");
}

}  // namespace

class ImpactCheck::State {
 public:
  State(const Json& live, const Json& proposed)
      : live_(normalizeCrd(live)), proposed_(normalizeCrd(proposed)), diff_(diffCrds(live_, proposed_)) {
    evidence_.resize(diff_.changes.size());
    const std::vector<Listing> listings = planListings(live_, diff_);
    Patterns patterns;
    for (std::size_t index = 0; index < listings.size(); ++index) {
      const Passage& passage = diff_.passages[index];
      for (const std::size_t risk : listings[index].unseen) {
        evidence_[risk].markUnlistable(fmt::format("version {} is not served", passage.from.name()));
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
    if (rewritten != nullptr && convertsByWebhook(proposed_) && versionOfObject(*rewritten) != version) {
      rewritten = nullptr;
    }
    std::set<std::size_t> culprits;
    for (const auto& [passage, judge] : trials->second) {
      const Judge::Harms harms =
          rewritten != nullptr ? judge.harmsTo(object, *rewritten) : judge.harmsTo(object);
      for (const Harm& loss : harms.losses) {
        const Verdict verdict{"value-dropped", Risk::ToObjects,
                              "value is dropped as a result of other changes"};
        culprits.insert(blame(*passage, {verdict, judge.path(loss), loss.cause}));
      }
      for (const Harm& failure : harms.failures) {
        const Verdict verdict{"validation-failed", Risk::ToObjects,
                              "other changes break a rule: " + failure.message};
        culprits.insert(blame(*passage, {verdict, judge.path(failure), failure.cause}));
      }
    }
    for (const std::size_t culprit : culprits)
      evidence_[culprit].addObject(qualifiedName(object), trials_.size() > 1);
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
    sortFindings(findings);
    return findings;
  }

 private:
  struct Trial {
    const Passage* passage;
    Judge judge;
  };

  /// The nearest change at or above the harm, by preference one with its cause. Failing that, the harm
  /// becomes a change of its own.
  std::size_t blame(const Passage& passage, Change harm) {
    harm = placedIn(passage.to, std::move(harm));
    std::optional<std::size_t> best;
    std::pair<std::size_t, bool> bestFit;
    for (const std::size_t index : passage.risks) {
      const Change& change = diff_.changes[index].change;
      if (change.verdict.risk != harm.verdict.risk || !isWithin(harm.path, change.path)) continue;
      if (const std::pair fit(change.path.size(), change.cause == harm.cause); fit > bestFit) {
        best = index;
        bestFit = fit;
      }
    }
    if (best) return *best;
    const auto [added, isNew] =
        sideEffects_.try_emplace({passage.to.name(), harm.path, harm.cause}, evidence_.size());
    if (isNew) {
      diff_.changes.push_back({passage.to.name(), std::move(harm)});
      evidence_.emplace_back();
    }
    return added->second;
  }

  const Json live_;
  const Json proposed_;
  CrdDiff diff_;
  std::vector<Evidence> evidence_;                    ///< One for each change of diff_.
  std::map<std::string, std::vector<Trial>> trials_;  ///< By the version to list.
  std::map<std::tuple<std::string, std::string, std::string_view>, std::size_t> sideEffects_;
};

ImpactCheck::ImpactCheck(const Json& live, const Json& proposed)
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

}  // namespace crdsync::schema
