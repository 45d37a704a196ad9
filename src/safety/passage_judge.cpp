#include "safety/passage_judge.h"

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "safety/authorship.h"
#include "safety/new_defaults.h"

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

void append(std::vector<Harm>& harms, std::vector<Harm> more) {
  std::ranges::move(more, std::back_inserter(harms));
}

bool mayMention(const std::set<std::string>& expressions, std::string_view word) {
  return std::ranges::any_of(expressions,
                             [&](const std::string& text) { return text.find(word) != std::string::npos; });
}

/// A rule at the root can read the version.
void relabel(Json& object, const schema::Version& version) {
  const std::string& apiVersion = stringAt(object, "apiVersion");
  if (object.is_object())
    object["apiVersion"] = apiVersion.substr(0, apiVersion.rfind('/') + 1) + version.name;
}

/// A manifest has no status, and not all of the metadata.
Json withUnwrittenParts(Json rewritten, const Json& object) {
  for (const char* key : {"metadata", "status"}) {
    if (object.contains(key)) rewritten[key] = object[key];
  }
  return rewritten;
}

std::vector<Harm> replacedWhole(const Json& object, std::vector<FieldPath> locations) {
  std::vector<Harm> harms;
  for (FieldPath& location : locations) {
    const std::string_view cause =
        valueAt(object, location)->is_array() ? schema::kListType : schema::kMapType;
    harms.push_back(
        {std::move(location), cause,
         "several field managers own parts of this value, and the next server-side apply replaces it whole"});
  }
  return harms;
}

/// They are much of a small object, and no schema or rule sees them.
Json withoutManagedFields(const Json& object) {
  Json copy = Json::object();
  for (const auto& [key, value] : membersOf(object)) {
    if (key != "metadata" || !value.is_object()) {
      copy[key] = value;
      continue;
    }
    Json& metadata = copy[key] = Json::object();
    for (const auto& [name, part] : membersOf(value)) {
      if (name != "managedFields") metadata[name] = part;
    }
  }
  return copy;
}

bool treatsObjectsAlike(const schema::Version& one, const schema::Version& other) {
  return at(one.json(), "subresources") == at(other.json(), "subresources") && one.schema() == other.schema();
}

}  // namespace

PassageJudge::PassageJudge(const schema::Passage& passage, const schema::Crd& live,
                           schema::Patterns& patterns)
    : passage_(passage),
      from_(passage.from, patterns),
      to_(passage.to, patterns),
      live_(live),
      judgesRewrites_(mayMention(passage.celRules, "oldSelf")) {
  if (passage.storedAs && passage.storedAs->schema() != passage.to.schema())
    storedAs_.emplace(*passage.storedAs, patterns);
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
  return replacedWhole(object,
                       sharedValuesTurningAtomic(object, (today_ ? *today_ : from_).root(), to_.root()));
}

std::vector<Harm> PassageJudge::overwritesOf(const Json& rewritten, const Json& object) const {
  if (schema::versionOfObject(rewritten) != passage_.to.name) return {};
  return replacedWhole(
      object, foreignValuesReplacedWhole(object, rewritten, (today_ ? *today_ : from_).root(), to_.root()));
}

Json PassageJudge::asReadThroughTarget(Json object) const {
  (storedAs_ ? *storedAs_ : to_).coerce(object);
  to_.prune(object);
  relabel(object, passage_.to);
  return object;
}

/// Of a write that changes nothing. `admitted` is what `to_` makes of `object`.
std::vector<Harm> PassageJudge::celFailures(Json& admitted, const Json& object) const {
  if (passage_.celRules.empty()) return {};
  if (!storedAs_) {
    relabel(admitted, passage_.to);
    return to_.checkCelRules(admitted, &admitted);
  }
  const Json old = asReadThroughTarget(object);
  admitted = old;
  to_.coerce(admitted);
  return to_.checkCelRules(admitted, &old);
}

void PassageJudge::dropKnownFailures(std::vector<Harm>& failures, const std::vector<Harm>& known,
                                     const Json& object, const Json& admitted) const {
  if (known.empty()) return;
  const schema::Admission& live = today_ ? *today_ : from_;
  Json readToday = object;
  live.prune(readToday);
  Json writtenToday = readToday;
  live.coerce(writtenToday);
  const Json read = asReadThroughTarget(object);
  for (Harm& failure : failures) {
    const auto isSame = [&](const Harm& old) {
      return old.location == failure.location && old.cause == failure.cause;
    };
    if (std::ranges::any_of(known, isSame) && live.forgives(failure, writtenToday, readToday) &&
        !to_.forgives(failure, admitted, read))
      failure = {failure.cause == "required" ? failure.location.parent() : failure.location,
                 schema::kUnforgiven, schema::kRatchetingEnds};
  }
  dropKnown(failures, known);
}

void PassageJudge::dropKnownCelFailures(std::vector<Harm>& failures, const Json& object,
                                        const Json* rewritten) const {
  if (failures.empty()) return;
  std::set<std::tuple<FieldPath, std::string, std::string_view>> known;
  const auto learnFrom = [&](const schema::Admission& live, const schema::Version& version) {
    Json old = object;
    live.prune(old);
    relabel(old, version);
    Json written = rewritten != nullptr ? *rewritten : object;
    live.coerce(written);
    relabel(written, version);
    for (const Harm& harm : live.checkCelRules(written, &old)) {
      const std::string text(harm.celText());
      // That a rule was undecided before settles nothing, unless the change leaves it alone.
      if (harm.cause == schema::kCelUndecided && (text.empty() || passage_.celRules.contains(text))) continue;
      known.emplace(harm.location, text, harm.cause);
      if (harm.cause == schema::kCelRefused) known.emplace(harm.location, text, schema::kCelForgiven);
    }
  };
  learnFrom(from_, passage_.from);
  // What that version refuses today does not count once it is the only way left.
  if (today_ && !passage_.unavoidable) learnFrom(*today_, *passage_.today);
  std::erase_if(failures, [&](const Harm& harm) {
    return known.contains({harm.location, std::string(harm.celText()), harm.cause});
  });
}

std::vector<Harm> PassageJudge::refusalsOf(Json rewritten, const Json& object) const {
  if (schema::versionOfObject(rewritten) != passage_.to.name) return {};
  rewritten = withUnwrittenParts(std::move(rewritten), object);
  const Json old = asReadThroughTarget(object);
  Json written = rewritten;
  to_.coerce(written);
  std::vector<Harm> failures = to_.checkCelRules(written, &old);
  // The other rules concern the manifest alone, and its own check reports them.
  std::erase_if(failures, [](const Harm& harm) { return !harm.celRule->mentionsOldSelf(); });
  dropKnownCelFailures(failures, object, &rewritten);
  for (Harm& harm : failures) harm.cause = schema::kCelRewrite;
  return failures;
}

bool PassageJudge::agreesWith(const PassageJudge& other) const {
  const schema::Passage& theirs = other.passage_;
  return !storedAs_ && !other.storedAs_ && passage_.mustBeValid == theirs.mustBeValid &&
         passage_.celRules == theirs.celRules && !mayMention(passage_.celRules, "apiVersion") &&
         treatsObjectsAlike(passage_.to, theirs.to) && treatsObjectsAlike(passage_.from, theirs.from) &&
         treatsObjectsAlike(passage_.today.value_or(passage_.from), passage_.from) &&
         treatsObjectsAlike(theirs.today.value_or(theirs.from), theirs.from);
}

PassageJudge::Harms PassageJudge::harmsTo(const Json& object) const {
  auto [stored, losses, failures] = to_.admit(withoutManagedFields(object));
  if (!losses.empty() || !failures.empty()) {
    stored = to_.admit(object).object;  // Ratcheting compares whole objects.
    // The object may have been listed through a version that shows more than `from`.
    const schema::Admission::Result before = from_.admit(object);
    dropKnown(losses, before.losses);
    std::erase_if(losses, [&](const Harm& loss) {
      return valueAt(object, loss.location) == nullptr || valueAt(before.object, loss.location) == nullptr ||
             nobodyChose(object, loss.location);
    });
    if (!passage_.mustBeValid) dropKnownFailures(failures, before.failures, object, stored);
    if (today_) {
      schema::Admission::Result today = today_->admit(object);
      // A rewrite must not store a value that keeps server-side apply from reading the object.
      if (passage_.unavoidable)
        std::erase_if(today.failures, [](const Harm& harm) { return harm.cause == "type"; });
      if (!passage_.unavoidable) dropKnown(losses, today.losses);
      if (!passage_.mustBeValid) dropKnownFailures(failures, today.failures, object, stored);
    }
  }
  std::vector<Harm> byRules = celFailures(stored, object);
  if (!passage_.mustBeValid) dropKnownCelFailures(byRules, object, nullptr);
  append(failures, std::move(byRules));
  append(failures, sharingHarms(object));
  return {std::move(losses), std::move(failures)};
}

std::vector<Loss> PassageJudge::harmfulDefaultsOf(const Json& object) const {
  Json before = object;
  (today_ ? *today_ : from_).addDefaults(before);
  Json after = asReadThroughTarget(object);
  to_.coerce(after);
  return harmfulAmong(additionsTo(before, after), after,
                      [&](const Json& one) { return to_.countFailures(one); });
}

std::vector<Harm> PassageJudge::changingDefaultsOf(const Json& object) const {
  // A read fills in the defaults of the version that the object is stored in, and of no other.
  if (passage_.from.name != passage_.to.name || !live_.mayHaveStored(passage_.from)) return {};
  Json after = object;
  to_.prune(after);
  std::vector<Harm> harms;
  for (FieldPath& location : defaultsThatChange(object, after, from_.root(), to_.root()))
    harms.push_back({std::move(location), "default"});
  return harms;
}

void PassageJudge::dropCured(Harms& harms, const Json& rewritten) const {
  // By the place in the schema, since a rewrite may move the items of a list.
  const auto keyOf = [&](const Harm& harm) {
    return std::pair(path(harm), std::string(harm.celRule ? harm.celText() : harm.cause));
  };
  const auto keepOnly = [&](std::vector<Harm>& these, const std::vector<Harm>& remaining) {
    std::set<std::pair<FieldPath, std::string>> keys;
    for (const Harm& harm : remaining) keys.insert(keyOf(harm));
    std::erase_if(these, [&](const Harm& harm) { return !keys.contains(keyOf(harm)); });
  };
  keepOnly(harms.losses, harmsTo(rewritten).losses);
  // A replacement that fails the same rule never arrives, so it cures nothing.
  auto [stored, losses, failures] = to_.admit(rewritten);
  append(failures, celFailures(stored, rewritten));
  append(failures, sharingHarms(rewritten));
  keepOnly(harms.failures, failures);
}

}  // namespace crdsync::safety
