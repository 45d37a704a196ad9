#include "upgrade/counterparts.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "upgrade/ownable_values.h"

namespace crdsync::upgrade {
namespace {

constexpr std::size_t kMostVariants = 2000;

/// Keys of OwnableValues.
using Places = std::set<std::string>;

/// What must go for the value to go.
FieldPath extentOf(const OwnableValue& value) {
  return value.isKey ? value.location.parent() : value.location;
}

/// An empty node would claim its whole value, so none is left behind.
void eraseClaim(Json& fields, Json::json_pointer place) {
  for (; !place.empty() && fields.contains(place); place.pop_back()) {
    Json& parent = fields[place.parent_pointer()];
    parent.erase(place.back());
    if (!parent.empty()) return;
  }
}

/// Learns which values of the goal come from which written ones, by taking written ones away.
class Counterparts {
 public:
  Counterparts(const Json& fields, const TwoForms& forms)
      : forms_(forms), arrived_(ownableValuesOf(forms.goal, forms.goalRoot)) {
    const OwnableValues written = ownableValuesOf(forms.written, forms.writtenRoot);
    moved_ = valuesMissingFrom(written, arrived_);
    // A value only seems to have stayed if it has moved, and an equal one has taken its name.
    std::set<Json> atNewPlaces;
    for (const auto& [place, value] : valuesMissingFrom(arrived_, written)) atNewPlaces.insert(*value.value);
    for (const auto& [place, value] : written) {
      if (atNewPlaces.contains(*value.value)) moved_.emplace(place, value);
      if (!moved_.contains(place)) {
        arrived_.erase(place);
      } else if (isIn(fields, forms.written, value.location)) {
        owned_.insert(place);
      }
    }
  }

  bool rewrite(Json& fields, InDoubt inDoubt) {
    if (owned_.empty()) return true;
    baseline_ = forms_.convert(forms_.written);
    const std::optional<Places> touched = baseline_ ? touchedByOwned() : std::nullopt;
    Places claimed = touched.value_or(Places());
    // One value, such as the tag of a union, may take others along that are not the manager's.
    const Places foreign = touched ? touchedByForeign() : Places();
    std::erase_if(claimed, [&](const std::string& place) {
      return foreign.contains(place) && !isNearestToOwned(place, inDoubt);
    });
    for (const auto& [place, value] : arrived_) {
      if (!claimed.contains(place) && (foreign.contains(place) || inDoubt == InDoubt::Leave))
        disown(fields, place);
    }
    for (const std::string& place : claimed) arrived_.at(place).addTo(fields);
    return touched.has_value();
  }

 private:
  /// Lower is nearer: how many values go with the written one, and whether it differs from the goal's.
  using Distance = std::pair<std::size_t, bool>;
  struct Nearest {
    Distance distance;
    bool owned = false;
    bool foreign = false;
  };

  [[nodiscard]] std::optional<Places> effectOfRemoving(const std::set<FieldPath>& locations) const {
    if (locations.empty()) return Places();
    const std::optional<Json> without = forms_.convert(withoutValues(forms_.written, locations));
    if (!baseline_ || !without) return std::nullopt;
    Places effect;
    for (const auto& [place, value] : valuesMissingFrom(ownableValuesOf(*baseline_, forms_.goalRoot),
                                                        ownableValuesOf(*without, forms_.goalRoot))) {
      if (arrived_.contains(place)) effect.insert(place);
    }
    return effect;
  }

  [[nodiscard]] std::optional<Places> touchedByOwned() const {
    Places touched;
    // An item takes the values of other managers along, so keys have a round of their own.
    for (const bool keys : {false, true}) {
      std::set<FieldPath> locations;
      for (const std::string& place : owned_) {
        if (moved_.at(place).isKey == keys) locations.insert(extentOf(moved_.at(place)));
      }
      const std::optional<Places> effect = effectOfRemoving(locations);
      if (!effect) return std::nullopt;
      for (const std::string& place : *effect) {
        if (!keys || arrived_.at(place).isKey) touched.insert(place);
      }
    }
    return touched;
  }

  Places touchedByForeign() {
    std::set<FieldPath> locations;
    for (const auto& [place, value] : moved_) {
      if (!owned_.contains(place)) locations.insert(extentOf(value));
    }
    if (std::optional<Places> effect = effectOfRemoving(locations)) return std::move(*effect);
    Places touched;
    for (const auto& [place, nearest] : nearestSources()) {
      if (nearest.foreign) touched.insert(place);
    }
    return touched;
  }

  bool isNearestToOwned(const std::string& place, InDoubt inDoubt) {
    const auto found = nearestSources().find(place);
    if (found == nearestSources().end()) return inDoubt == InDoubt::Claim;
    return found->second.owned && (!found->second.foreign || inDoubt == InDoubt::Claim);
  }

  /// For each value of the goal, whose written value it most closely follows. It takes a variant for each.
  const std::map<std::string, Nearest>& nearestSources() {
    if (nearest_) return *nearest_;
    std::map<std::string, Nearest> sources;
    for (const auto& [source, value] : moved_) {
      std::optional<Places> effect =
          moved_.size() <= kMostVariants ? effectOfRemoving({extentOf(value)}) : std::nullopt;
      if (!effect) effect = placesHolding(*value.value);
      for (const std::string& place : *effect) {
        const Distance distance{effect->size(), *arrived_.at(place).value != *value.value};
        Nearest& nearest = sources.try_emplace(place, Nearest{distance}).first->second;
        if (distance < nearest.distance) nearest = {distance};
        if (distance == nearest.distance) (owned_.contains(source) ? nearest.owned : nearest.foreign) = true;
      }
    }
    return nearest_.emplace(std::move(sources));
  }

  [[nodiscard]] Places placesHolding(const Json& wanted) const {
    Places places;
    for (const auto& [place, value] : arrived_) {
      if (*value.value == wanted) places.insert(place);
    }
    return places;
  }

  /// Takes back the old names that would claim this value of the goal.
  void disown(Json& fields, const std::string& place) const {
    const Json::json_pointer own(place);
    eraseClaim(fields, own);
    if (arrived_.at(place).isKey) eraseClaim(fields, own.parent_pointer() / ".");
    for (Json::json_pointer above = own; !above.empty(); above.pop_back()) {
      if (owned_.contains(above.to_string())) eraseClaim(fields, above);
    }
  }

  const TwoForms& forms_;
  OwnableValues arrived_;  ///< The goal's values, but for those that have stayed in place.
  OwnableValues moved_;    ///< The written values, but for the same.
  Places owned_;           ///< Of `moved_`.
  std::optional<Json> baseline_;
  std::optional<std::map<std::string, Nearest>> nearest_;
};

}  // namespace

bool moveClaims(Json& fields, const TwoForms& forms, InDoubt inDoubt) {
  return Counterparts(fields, forms).rewrite(fields, inDoubt);
}

}  // namespace crdsync::upgrade
