#include "safety/passage_judge.h"

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "safety/authorship.h"

namespace crdsync::safety {
namespace {

using schema::Harm;

void dropKnown(std::vector<Harm>& harms, const std::vector<Harm>& known) {
  // One pattern that can't be evaluated says nothing about another.
  const auto keyOf = [](const Harm& harm) {
    return std::pair(harm.location,
                     std::string(harm.cause == schema::kUndecided ? harm.message : harm.cause));
  };
  std::set<std::pair<FieldPath, std::string>> keys;
  for (const Harm& harm : known) keys.insert(keyOf(harm));
  std::erase_if(harms, [&](const Harm& harm) { return keys.contains(keyOf(harm)); });
}

}  // namespace

PassageJudge::PassageJudge(const schema::Passage& passage, const schema::Crd& live,
                           schema::Patterns& patterns)
    : passage_(passage), from_(passage.from, patterns), to_(passage.to, patterns), live_(live) {
  if (passage.today) today_.emplace(*passage.today, patterns);
  for (const schema::Version& version : live.versions) {
    if (!live.convertsByWebhook && version.name != passage.from.name && live.mayHaveStored(version))
      otherStores_.emplace_back(version, patterns);
  }
}

bool PassageJudge::nobodyChose(const Json& object, const FieldPath& location) const {
  const auto isDefaultOf = [&](const schema::Admission& version) {
    return isUnchosenDefault(object, version.root(), location, live_);
  };
  return isDefaultOf(from_) || std::ranges::any_of(otherStores_, isDefaultOf);
}

std::vector<Harm> PassageJudge::sharingHarms(const Json& object) const {
  std::vector<Harm> harms;
  for (FieldPath& location :
       sharedValuesTurningAtomic(object, (today_ ? *today_ : from_).root(), to_.root())) {
    const std::string_view cause =
        valueAt(object, location)->is_array() ? schema::kListType : schema::kMapType;
    harms.push_back({std::move(location), cause,
                     "several managers own parts of it, and the next apply replaces it whole"});
  }
  return harms;
}

PassageJudge::Harms PassageJudge::harmsTo(const Json& object) const {
  auto [stored, losses, failures] = to_.admit(object);
  if (!losses.empty() || !failures.empty()) {
    // The object may have been listed through a version that shows more than `from`.
    const schema::Admission::Result before = from_.admit(object);
    dropKnown(losses, before.losses);
    std::erase_if(losses, [&](const Harm& loss) {
      return valueAt(object, loss.location) == nullptr || valueAt(before.object, loss.location) == nullptr ||
             nobodyChose(object, loss.location);
    });
    if (!passage_.mustBeValid) dropKnown(failures, before.failures);
    if (today_) {
      schema::Admission::Result today = today_->admit(object);
      // A rewrite must not store a value that keeps server-side apply from reading the object.
      if (passage_.unavoidable)
        std::erase_if(today.failures, [](const Harm& harm) { return harm.cause == "type"; });
      if (!passage_.unavoidable) dropKnown(losses, today.losses);
      if (!passage_.mustBeValid) dropKnown(failures, today.failures);
    }
  }
  std::ranges::move(sharingHarms(object), std::back_inserter(failures));
  return {std::move(losses), std::move(failures)};
}

bool PassageJudge::readsChangingDefault(const Json& object) const {
  // A read fills in the defaults of the version that the object is stored in, and of no other.
  if (passage_.from.name != passage_.to.name || !live_.mayHaveStored(passage_.from)) return false;
  Json after = object;
  to_.prune(after);
  return readsDefaultThatChanges(object, after, from_.root(), to_.root());
}

void PassageJudge::dropCured(Harms& harms, const Json& rewritten) const {
  // By the place in the schema, since a rewrite may move the items of a list.
  const auto keepOnly = [&](std::vector<Harm>& these, const std::vector<Harm>& remaining) {
    std::set<std::pair<FieldPath, std::string_view>> keys;
    for (const Harm& harm : remaining) keys.emplace(path(harm), harm.cause);
    std::erase_if(these, [&](const Harm& harm) { return !keys.contains({path(harm), harm.cause}); });
  };
  keepOnly(harms.losses, harmsTo(rewritten).losses);
  // A replacement that fails the same rule never arrives, so it cures nothing.
  std::vector<Harm> failures = to_.admit(rewritten).failures;
  std::ranges::move(sharingHarms(rewritten), std::back_inserter(failures));
  keepOnly(harms.failures, failures);
}

}  // namespace crdsync::safety
