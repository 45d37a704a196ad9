#include <algorithm>
#include <set>

#include "backup/restorer.h"
#include "safety/authorship.h"
#include "safety/restore.h"
#include "ssa/field_set.h"
#include "ssa/local_merge.h"

namespace crdsync::backup {
namespace {

using safety::Loss;

void collectDifferences(const Json& saved, const Json* current, const FieldPath& here,
                        std::vector<Loss>& places) {
  if (current != nullptr && *current == saved) return;
  if (current != nullptr && saved.is_object() && current->is_object()) {
    for (const auto& [key, value] : membersOf(saved))
      collectDifferences(value, valueAt(*current, {key}), here / key, places);
  } else if (current != nullptr && saved.is_array() && current->is_array() &&
             saved.size() == current->size()) {
    for (std::size_t index = 0; index < saved.size(); ++index)
      collectDifferences(saved[index], &(*current)[index], here / index, places);
  } else {
    places.push_back({here});
  }
}

/// An apply renews only the claims on what it sends, so each apply counts as another claim.
std::set<std::string> claimsOn(const Json& object, const schema::Node& root, const FieldPath& location,
                               safety::Claim least = safety::Claim::Exact) {
  std::set<std::string> claims;
  Json one = object;
  for (const Json& entry : elementsOf(at(object, "metadata", "managedFields"))) {
    one["metadata"]["managedFields"] = Json::array({entry});
    if (safety::strongestClaim(one, root, location) < least) continue;
    const bool applies = stringAt(entry, "operation") == "Apply";
    claims.insert(stringAt(entry, "manager") + (applies ? " " + stringAt(entry, "time") : ""));
  }
  return claims;
}

/// A field that comes back with a default reads as that default once its value is lost. Its old managers
/// still claim it, so only a new claim shows that somebody chose the default.
bool onlyReadsDefault(const Json& current, const Json& saved, const schema::Admission& schema,
                      const FieldPath& location) {
  const Json* value = valueAt(current, location);
  if (value == nullptr || location.lastKey().empty()) return false;
  Json without = current;
  eraseValueAt(without, location);
  schema.coerce(without);
  const Json* byDefault = valueAt(without, location);
  return byDefault != nullptr && *byDefault == *value &&
         std::ranges::includes(claimsOn(saved, schema.root(), location),
                               claimsOn(current, schema.root(), location));
}

std::vector<Loss> placesAtStake(const Destination& destination, const safety::Stakes& stakes,
                                const Json& saved, const Json& current) {
  std::vector<Loss> places = stakes.losses;
  for (const FieldPath& location : stakes.refused) {
    if (!location.isRoot()) places.push_back({location});
  }
  for (const auto& [key, value] : membersOf(saved)) {
    if (key == "metadata") continue;
    if (stakes.whole) collectDifferences(value, valueAt(current, {key}), {key}, places);
    if (contains(stakes.refused, FieldPath())) places.push_back({{key}});
  }
  // Only the first mention of a place knows what the change has left there.
  std::set<FieldPath> mentioned;
  std::erase_if(places, [&](const Loss& place) { return !mentioned.insert(place.location).second; });
  // A default that the change brought stays if the CRD still gives it, or if somebody may have chosen it
  // since.
  const schema::Admission& schema = destination.schemaOf(saved);
  Json filled = saved;
  schema.addDefaults(filled);
  std::erase_if(places, [&](const Loss& place) {
    const auto claimsIn = [&](const Json& object) {
      return claimsOn(object, schema.root(), place.location, safety::Claim::AsAWhole);
    };
    return valueAt(saved, place.location) == nullptr &&
           (valueAt(filled, place.location) != nullptr ||
            !std::ranges::includes(claimsIn(saved), claimsIn(current)));
  });
  for (Loss& place : places) {
    if (valueAt(saved, place.location) != nullptr &&
        onlyReadsDefault(current, saved, destination.schemaOf(saved), place.location))
      place.remnant.emplace(*valueAt(current, place.location));
  }
  return places;
}

/// Adds the keys and items of `saved` that `value` lacks, where managers own those one by one. False if
/// `value` has something else in the place of a saved part.
bool addMissingParts(Json& value, const Json& saved, const schema::Node* node) {
  if (value == saved) return true;
  if (node == nullptr || value.type() != saved.type() || node->mergesAsAWhole(value)) return false;
  bool hasAll = true;
  for (const auto& [key, part] : membersOf(saved)) {
    if (!value.contains(key)) value[key] = part;
    hasAll &= addMissingParts(value[key], part, node->field(key));
  }
  for (const Json& item : elementsOf(saved)) {
    if (const auto found = node->indexOfItem(value, item)) {
      hasAll &= addMissingParts(value[*found], item, node->items.get());
    } else {
      value.push_back(item);
    }
  }
  return hasAll;
}

/// The change that one live object needs.
struct Repair {
  Json saved;
  const schema::Node* root = nullptr;
  Json current;
  Json wanted;
  std::vector<Loss> places;  ///< Those that are put back, or are as saved.
  Restored result;

  /// Whether the server's reply has the values: those of the status, those outside it, or all.
  [[nodiscard]] bool isKeptIn(const Json& reply, std::optional<bool> ofStatus) const {
    std::vector<Loss> sent = places;
    std::erase_if(sent, [&](const Loss& place) {
      return ofStatus && place.location.isWithin({"status"}) != *ofStatus;
    });
    Json again = reply;
    return safety::restoreValues(again, saved, sent, *root).empty() && again == reply;
  }
};

/// Whoever has applied a shared list since has chosen its own items, and only dropped those of the others.
Json itemsOfOthers(const Repair& repair, const FieldPath& list) {
  Json written = repair.current;
  Json::array_t entries = elementsOf(at(written, "metadata", "managedFields"));
  std::erase_if(entries, [&](const Json& entry) {
    return stringAt(entry, "operation") != "Apply" ||
           contains(elementsOf(at(repair.saved, "metadata", "managedFields")), entry);
  });
  written["metadata"]["managedFields"] = std::move(entries);
  const std::set<std::string> replacers = ssa::managersAt(written, list);
  Json items = Json::array();
  for (std::size_t index = 0; const Json& item : elementsOf(*valueAt(repair.saved, list))) {
    const std::set<std::string> owners = ssa::managersAt(repair.saved, list / index++);
    if (owners.empty() || !std::ranges::includes(replacers, owners)) items.push_back(item);
  }
  return items;
}

/// The keys or items of `saved` that the change did not leave as they were. The rest was never lost, so
/// whoever has removed it since meant to.
Json lostParts(Json saved, const std::optional<Json>& remnant) {
  if (!remnant || remnant->type() != saved.type()) return saved;
  if (saved.is_array())
    std::erase_if(saved.get_ref<Json::array_t&>(),
                  [&](const Json& item) { return contains(elementsOf(*remnant), item); });
  for (const auto& [key, part] : membersOf(*remnant)) {
    if (at(saved, key) == part) saved.erase(key);
  }
  return saved;
}

/// One manager may have put its share of a lost list or map back. The others' shares are then added to that.
void mergeSharedValues(const Destination& destination, const Entry& entry, Repair& repair) {
  for (Loss& place : repair.places) {
    const auto& steps = place.location.steps();
    Json* saved = valueAt(repair.saved, place.location);
    const Json* current = valueAt(repair.current, place.location);
    const bool liesInList = std::ranges::any_of(
        steps, [](const auto& step) { return std::holds_alternative<std::size_t>(step); });
    if (liesInList || saved == nullptr || current == nullptr || *current == *saved ||
        (place.remnant && *place.remnant == *current) ||
        !contains(entry.stakes.losses, place.location, &Loss::location))
      continue;
    const bool wasShared = contains(entry.stakes.refused, place.location) && saved->is_array();
    Json merged = *current;
    const schema::Node* node = repair.root->descendant(place.location);
    const Json lost = lostParts(wasShared ? itemsOfOthers(repair, place.location) : *saved, place.remnant);
    if ((node != nullptr && node->mergesAsAWhole(merged)) || !addMissingParts(merged, lost, node))
      repair.result.conflicts.push_back(destination.describe(repair.saved, place.location) +
                                        " was edited since the backup");
    place.remnant.emplace(*current);
    *saved = std::move(merged);
  }
}

Repair planRepair(const Destination& destination, const Entry& entry) {
  Repair repair{destination.inItsVersion(entry.object)};
  repair.root = &destination.schemaOf(repair.saved).root();
  const Context& context = destination.context;
  repair.current = context.reader.get(destination.pathOf(repair.saved), context.stop).value_or(nullptr);
  const bool isAnother = at(repair.current, "metadata", "uid") != at(repair.saved, "metadata", "uid");
  if (repair.current.is_null() || (isAnother && !destination.overwrite)) {
    repair.result.what = Restored::What::Gone;
    return repair;
  }
  repair.wanted = repair.current;
  repair.places = placesAtStake(destination, entry.stakes, repair.saved, repair.current);
  if (!destination.overwrite) mergeSharedValues(destination, entry, repair);
  for (const FieldPath& edited : safety::restoreValues(repair.wanted, repair.saved, repair.places,
                                                       *repair.root, destination.overwrite)) {
    std::erase_if(repair.places, [&](const Loss& place) { return place.location == edited; });
    const std::string conflict = destination.describe(repair.saved, edited) + " was edited since the backup";
    if (!contains(repair.result.conflicts, conflict)) repair.result.conflicts.push_back(conflict);
  }
  if (repair.wanted != repair.current) repair.result.what = Restored::What::Written;
  return repair;
}

}  // namespace

Restored restoreValuesOf(const Destination& destination, const Entry& entry) {
  Repair repair = planRepair(destination, entry);
  if (repair.result.what != Restored::What::Written || destination.writer == nullptr) return repair.result;
  const std::string path = destination.pathOf(repair.saved);
  Json stored = repair.current;
  // Not as a merge patch, in which a null can't be a value.
  const auto put = [&](const std::string& target) {
    Json body = repair.wanted;
    body["metadata"]["resourceVersion"] = at(stored, "metadata", "resourceVersion");
    eraseAt(body, "metadata", "managedFields");
    stored = destination.writer->replace(strictly(target), body, destination.context.stop);
  };
  if (destination.hasStatusApart(repair.saved) && at(repair.wanted, "status") != at(stored, "status"))
    put(path + "/status");
  if (!repair.isKeptIn(stored, std::nullopt)) put(path);
  if (!repair.isKeptIn(stored, std::nullopt))
    throw RemoteError("the API server took the write, but did not keep the values", Retry::Later);
  return repair.result;
}

bool serverWouldKeep(const Destination& destination, const Entry& entry) {
  const Repair repair = planRepair(destination, entry);
  if (repair.result.what != Restored::What::Written) return true;
  const Context& context = destination.context;
  const std::string path = destination.pathOf(repair.saved);
  const Json patch = ssa::mergePatchBetween(repair.current, repair.wanted);
  const auto keeps = [&](const std::string& target, std::optional<bool> ofStatus) {
    Json reply = context.reader.dryMergePatch(target, patch, context.stop);
    // A patch sends no null, so those are not asked about.
    std::vector<Loss> nulls = repair.places;
    std::erase_if(nulls, [&](const Loss& place) {
      const Json* value = valueAt(repair.saved, place.location);
      return value == nullptr || !value->is_null();
    });
    safety::restoreValues(reply, repair.saved, nulls, *repair.root);
    return repair.isKeptIn(reply, ofStatus);
  };
  if (!destination.hasStatusApart(repair.saved)) return keeps(path, std::nullopt);
  return keeps(path, false) && (!patch.contains("status") || keeps(path + "/status", true));
}

}  // namespace crdsync::backup
