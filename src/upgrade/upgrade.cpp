#include "upgrade/upgrade.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/keys.h"
#include "core/text.h"
#include "schema/edit/versions.h"
#include "set/apply.h"
#include "set/serving.h"
#include "ssa/field_set.h"
#include "upgrade/migration.h"
#include "upgrade/storage_trial.h"
#include "upgrade/trial.h"

namespace crdsync::upgrade {

void Upgrade::begin(const std::function<safety::Excuses()>& excuses) {
  const std::vector<std::string> retired = step_.retiredVersions();
  facts_ = {.needsTrial = Trial::before(step_).has_value(),
            .retiresVersion = !retired.empty(),
            .retiresStoredVersion = std::ranges::any_of(retired, [&](const std::string& version) {
              return contains(step_.liveCrd->storedVersions, version);
            })};
  phase_ = first(facts_);
  if (phase_ == Phase::TryingStorage) {
    safety::Excuses planned = excuses();
    runTrial(context_, writer_, step_, commit_, planned, result_);
    mayHaveChanged_ = true;
    facts_.lossFound = result_.outcome.state == State::Held;
    phase_ = next(phase_, facts_);
  }
  advance();
}

void Upgrade::finish() {
  while (phase_ != Phase::Done && phase_ != Phase::Held) advance();
}

void Upgrade::advance() {
  if (phase_ == Phase::Held) return;
  const Json live = std::exchange(mayHaveChanged_, true) ? readCrd() : step_.liveObject();
  if (phase_ == Phase::Switching || phase_ == Phase::Unserving) {
    applyWithRetiredVersions(live, phase_ == Phase::Switching);
  } else if (phase_ == Phase::Migrating) {
    if (auto held = holdForConversion(context_, live, step_.target.manifest->accepted)) {
      result_.outcome = std::move(*held);
      facts_.lossFound = true;
    } else {
      result_.outcome.message = rewriteAndTrim(context_, writer_, live, step_.retiredVersions());
    }
  } else if (phase_ == Phase::RenamingManagers) {
    // Until a moment ago, a client could write through an old version and so name it in managedFields again.
    if (const schema::Crd crd = schema::Crd::outline(live); !crd.readableVersion().empty()) {
      awaitStorageSwitch(context_, crd);
      renameManagers(context_, writer_, crd, step_.retiredVersions());
    }
  } else {
    Json body = bodyToApply(context_.policy, step_, live, commit_);
    applyOver(context_, writer_, step_, live, std::move(body), result_);
  }
  phase_ = next(phase_, facts_);
}

void Upgrade::applyWithRetiredVersions(const Json& live, bool served) {
  const std::string digest = retiringDigestOf(*step_.target.manifest);
  Json body = schema::withRetiredVersions(bodyToApply(context_.policy, step_, live, commit_), live, served);
  body["metadata"]["annotations"].update(
      {{keys::kDigest, digest},
       {keys::kState, toString(State::Pending)},
       {keys::kMessage, "migrating its objects away from " + join(step_.retiredVersions(), ", ")}});
  const bool appliedEarlier =
      result_.live->appliedBy(context_.policy.set) && result_.live->digest == digest &&
      ssa::holdsAll(at(contentOf(live, step_.id()), "spec"), at(contentOf(body, step_.id()), "spec"));
  if (!appliedEarlier) applyOver(context_, writer_, step_, live, std::move(body), result_);
}

Json Upgrade::readCrd() const { return readUnchangedCrd(context_, step_.target, *result_.live); }

std::vector<std::string> describePhases(const Step& step) {
  std::vector<std::string> steps;
  if (!step.writes) return steps;

  if (Trial::before(step)) {
    steps.push_back(fmt::format(
        "try the conversion webhook with {} as the storage version, and go back if it loses a value",
        step.target.manifest->crd->storageVersion()));
  }
  if (!step.retiredVersions().empty()) {
    const std::string retired = join(step.retiredVersions(), ", ");
    const std::string storage = step.target.manifest->crd->storageVersion();
    steps.insert(steps.end(),
                 {fmt::format("apply the CRD with {} still in it", retired),
                  fmt::format("migrate: rewrite the stored objects and their managedFields in {}", storage),
                  fmt::format("remove {} from storedVersions, then from the CRD", retired)});
  }
  return steps;
}

}  // namespace crdsync::upgrade
