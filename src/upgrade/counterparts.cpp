#include "upgrade/counterparts.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "core/object.h"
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

/// The items and entries of maps above the value that the field set claims for themselves.
std::set<FieldPath> ownedEntriesAround(const OwnableValue& value, const std::string& place,
                                       const Json& fields) {
  std::set<FieldPath> entries;
  FieldPath location = value.location;
  for (Json::json_pointer node(place); !node.empty(); node.pop_back(), location = location.parent()) {
    if (contains(value.claims, node / ".") && fields.contains(node / ".")) entries.insert(location);
  }
  return entries;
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
    const std::optional<Places> touched = baseline_ ? touchedByOwned(fields) : std::nullopt;
    Places claimed = touched.value_or(Places());
    const Places foreign = touched ? touchedByForeign() : Places();
    const Places doubtful = takeOutUnproven(claimed, foreign);
    for (const auto& [place, value] : arrived_) {
      const bool isAnothers = foreign.contains(place) && !doubtful.contains(place);
      if (!claimed.contains(place) && (isAnothers || inDoubt == InDoubt::DropOldName)) disown(fields, place);
    }
    for (const std::string& place : claimed) arrived_.at(place).addTo(fields);
    return touched && doubtful.empty() && !missesAValue(claimed, foreign);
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

  [[nodiscard]] std::optional<Places> touchedByOwned(const Json& fields) const {
    std::set<FieldPath> values;
    std::set<FieldPath> containers;
    for (const std::string& place : owned_) {
      const OwnableValue& value = moved_.at(place);
      (value.isKey ? containers : values).insert(extentOf(value));
      containers.merge(ownedEntriesAround(value, place, fields));
    }
    // An item or a map's entry takes the values of other managers along, so these have a round of their own.
    std::optional<Places> touched = effectOfRemoving(values);
    const std::optional<Places> contained = touched ? effectOfRemoving(containers) : std::nullopt;
    if (!contained) return std::nullopt;
    for (const std::string& place : *contained) {
      const OwnableValue& value = arrived_.at(place);
      if (value.isKey || *value.value == Json::object()) touched->insert(place);
    }
    return touched;
  }

  /// What the webhook restores from annotations that it made for the written version.
  [[nodiscard]] Places touchedByStash(const Places& claimed) const {
    std::set<FieldPath> stashes;
    for (const auto& [key, text] : membersOf(at(forms_.written, "metadata", "annotations"))) {
      if (text != at(forms_.goal, "metadata", "annotations", key))
        stashes.insert({"metadata", "annotations", key});
    }
    return effectOfRemoving(stashes).value_or(claimed);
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

  /// One value, such as the tag of a union, may take others along that are not the manager's. Returns those
  /// that it takes out of `claimed` although they might be the manager's.
  Places takeOutUnproven(Places& claimed, const Places& foreign) {
    if (claimed.empty()) return {};
    const Places stashed = touchedByStash(claimed);
    Places doubtful;
    std::erase_if(claimed, [&](const std::string& place) {
      Nearest nearest{.owned = true};
      if (foreign.contains(place)) {
        const auto found = nearestSources().find(place);
        nearest = found != nearestSources().end() ? found->second : Nearest{.owned = true, .foreign = true};
      }
      const bool isProven = nearest.owned && !nearest.foreign && !stashed.contains(place);
      if (nearest.owned && !isProven) doubtful.insert(place);
      return !isProven;
    });
    return doubtful;
  }

  /// A webhook with a fallback for a value shows the same with and without it.
  [[nodiscard]] bool missesAValue(const Places& claimed, const Places& foreign) const {
    std::set<Json> unfound;
    for (const std::string& place : owned_) unfound.insert(*moved_.at(place).value);
    for (const std::string& place : claimed) unfound.erase(*arrived_.at(place).value);
    return std::ranges::any_of(arrived_, [&](const auto& entry) {
      return !foreign.contains(entry.first) && unfound.contains(*entry.second.value);
    });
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
