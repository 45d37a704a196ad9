#include "safety/sample_fate.h"

#include <algorithm>
#include <optional>
#include <vector>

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

}  // namespace

schema::Fate fateOf(const schema::Sample& sample, const Shown& stored, const Shown& returned) {
  const Kind kind = sample.attempt.kind;
  const FieldPath location =
      kind == Kind::UnknownKey ? sample.location / asString(sample.attempt.value) : sample.location;
  std::vector<Loss> losses;
  collectLosses(sample.object, &returned.object, &returned.root, {}, losses);
  for (const Loss& loss : losses) {
    // What lies inside the entries has samples of its own.
    const bool isInside =
        kind == Kind::OneMore ? loss.location.parent() == location : loss.location.isWithin(location);
    if (isInside || location.isWithin(loss.location))
      return loss.remnant && loss.location == location ? schema::Fate::Changed : schema::Fate::Dropped;
  }
  const bool addsAKey = kind == Kind::UnknownKey || kind == Kind::OneMore;
  return addsAKey && keyShowsTooLittle(sample, stored, returned.root) ? schema::Fate::Dropped
                                                                      : schema::Fate::Kept;
}

}  // namespace crdsync::safety
