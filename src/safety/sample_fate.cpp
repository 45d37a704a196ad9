#include "safety/sample_fate.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "core/object.h"
#include "safety/losses.h"

namespace crdsync::safety {
namespace {

using Kind = schema::Attempt::Kind;

/// Where the object is that has the sample's key.
std::optional<FieldPath> holderOfSampleKey(const Json& value, const FieldPath& here) {
  if (value.contains(schema::kSampleKey)) return here;
  for (const auto& [key, member] : membersOf(value)) {
    if (!member.is_structured()) continue;
    if (auto found = holderOfSampleKey(member, here / key)) return found;
  }
  for (std::size_t index = 0; index < elementsOf(value).size(); ++index) {
    if (auto found = holderOfSampleKey(value[index], here / index)) return found;
  }
  return std::nullopt;
}

/// The webhook has moved the object to a place where other keys have schemas that they may not fit. In its
/// own place, those keys have samples of their own.
bool keyShowsTooLittle(const schema::Sample& sample, const Shown& stored, const schema::Node& ownRoot) {
  const std::optional<FieldPath> holder = holderOfSampleKey(stored.object, {});
  if (!holder || *holder == sample.location) return false;
  const schema::Node* own = ownRoot.descendant(sample.location);
  const schema::Node* theirs = stored.root.descendant(*holder);
  if (own == nullptr || theirs == nullptr) return false;
  return (theirs->mapValues && !own->mapValues) ||
         std::ranges::any_of(theirs->properties,
                             [&](const auto& field) { return own->property(field.first) == nullptr; });
}

/// What the webhook loses inside every entry of a list or map has a sample of its own. This finds what it
/// loses inside one entry and keeps in another.
bool isLostForCompany(const Loss& loss, const schema::Sample& sample, const std::vector<Loss>& losses) {
  if (loss.location == sample.location || !loss.location.isWithin(sample.location)) return false;
  const FieldPath inList = loss.location.below(sample.location);
  const FieldPath inEntry = inList.below({inList.steps().front()});
  const bool isList = valueAt(sample.object, sample.location)->is_array();
  FieldPath inEach = sample.location / (isList ? FieldPath::Any::Item : FieldPath::Any::Key);
  for (const FieldPath::Step& step : inEntry.steps()) inEach = std::move(inEach) / step;
  return inEntry.isRoot() ||
         std::ranges::any_of(locationsIn(sample.object, inEach), [&](const FieldPath& location) {
           return !contains(losses, location, &Loss::location);
         });
}

}  // namespace

schema::Fate fateOf(const schema::Sample& sample, const Shown& stored, const Shown& returned) {
  const Kind kind = sample.attempt.kind;
  const FieldPath location =
      kind == Kind::UnknownKey ? sample.location / asString(sample.attempt.value) : sample.location;
  std::vector<Loss> losses;
  collectLosses(sample.object, &returned.object, &returned.root, {}, losses);
  for (const Loss& loss : losses) {
    const bool isInside =
        kind == Kind::OneMore ? isLostForCompany(loss, sample, losses) : loss.location.isWithin(location);
    if (isInside || location.isWithin(loss.location))
      return loss.remnant && loss.location == location ? schema::Fate::Changed : schema::Fate::Dropped;
  }
  const bool addsAKey = kind == Kind::UnknownKey || kind == Kind::OneMore;
  return addsAKey && keyShowsTooLittle(sample, stored, returned.root) ? schema::Fate::Dropped
                                                                      : schema::Fate::Kept;
}

}  // namespace crdsync::safety
