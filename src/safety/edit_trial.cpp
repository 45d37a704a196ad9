#include "safety/edit_trial.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "core/object.h"
#include "safety/detours.h"
#include "safety/leaves.h"
#include "ssa/field_set.h"
#include "ssa/ownership.h"

namespace crdsync::safety {
namespace {

using Leaf = Leaves::Leaf;

/// For one object. A value that is not explained by then counts as lost.
constexpr int kMostVariants = 2000;
constexpr std::array kMetadataMaps = {"labels", "annotations"};

Json withoutValueAt(Json object, const FieldPath& location) {
  eraseValueAt(object, location);
  return object;
}

/// What the edit makes of the leaf is more likely to be valid than anything that is made up.
Json withAnotherValue(Json object, const Leaf& leaf, const Leaves& edited) {
  const Json* next = edited.valueIn(leaf.place);
  Json& value = *valueAt(object, leaf.location);
  if (next != nullptr && *next != value) {
    value = *next;
  } else if (value.is_boolean()) {
    value = !value.get<bool>();
  } else if (value.is_number()) {
    value = value == 1 ? 2 : 1;
  } else if (value.is_string()) {
    value.get_ref<std::string&>() += 'x';
  }
  return object;
}

Json mergedOver(const Json& read, const Target& target, const Policy& policy) {
  Json merged = contentAfterApply(target, read, policy);
  const Json content = contentOf(read, target.id);
  Json metadata = at(read, "metadata");
  for (const char* map : kMetadataMaps) {
    for (const auto& [key, value] : membersOf(at(content, "metadata", map))) metadata[map].erase(key);
    if (const Json& applied = at(merged, "metadata", map); applied.is_object()) metadata[map].update(applied);
  }
  merged["metadata"] = std::move(metadata);
  for (const char* key : {"apiVersion", "kind", "status"}) {
    if (read.contains(key)) merged[key] = at(read, key);
  }
  return merged;
}

/// The items of lists without keys that hold any of the leaves. An item comes before those inside it.
std::set<FieldPath> unkeyedItemsAround(const Leaves& leaves) {
  std::set<FieldPath> items;
  for (const Leaf& leaf : leaves.all()) {
    FieldPath location;
    for (std::size_t depth = 0; depth + 1 < leaf.place.steps().size(); ++depth) {
      location = std::move(location) / leaf.location.steps()[depth];
      if (std::holds_alternative<FieldPath::Any>(leaf.place.steps()[depth])) items.insert(location);
    }
  }
  return items;
}

bool isClaimedByAnother(Json object, const FieldPath& location) {
  Json entries = Json::array();
  for (const Json& entry : at(object, "metadata", "managedFields")) {
    if (!ssa::followsTheManifest(entry) && at(entry, "apiVersion") == at(object, "apiVersion"))
      entries.push_back(entry);
  }
  object["metadata"]["managedFields"] = std::move(entries);
  return !ssa::managersAt(object, location).empty();
}

/// Only the webhook knows which value of one version is which of another, and managedFields use the names of
/// each writer's version. So a value's counterpart is found by converting a variant that differs in that
/// value.
class EditTrial {
 public:
  /// In the manifest's version: the object as it is read, as it is sent, and as it returns from storage.
  struct Stages {
    Json read;
    Json merged;
    Json returned;
  };

  EditTrial(Converter& converter, const Json& live, const Target& target, const Policy& policy, Stages stages)
      : converter_(converter),
        via_(target.manifest->version),
        stages_(std::move(stages)),
        body_(target.manifest->body()),
        manifest_(leavesOf(body_)),
        before_(leavesOf(stages_.read)),
        after_(leavesOf(stages_.returned)),
        givenUp_(before_.without(leavesOf(stages_.merged))),
        gone_(before_.without(after_)),
        items_(itemsOf(stages_.read)),
        itemsGone_(items_.without(itemsOf(stages_.returned))) {
    for (const Json& entry : at(live, "metadata", "managedFields")) {
      const std::string version = schema::versionOfObject(entry);
      if (!ssa::isOurEntry(entry) || converter.crd().find(version) == nullptr) continue;
      asLastApplied_ = converter.convertVariant(live, version).value_or(nullptr);
      if (!asLastApplied_.is_null())
        own_ = leavesOf(asLastApplied_).without(leavesOf(withoutOwnValues(asLastApplied_, policy)));
    }
  }

  /// A webhook may normalize a value that the manifest brings, so only stored values count.
  std::vector<Loss> lossesInTheManifestsVersion() {
    const Leaves lost = before_.without(givenUp_).without(after_).where(
        [&](const Leaf& leaf) { return manifest_.has(leaf) || !isDerived(stages_.read, leaf); });
    return lossesOf(lost, after_);
  }

  std::vector<Loss> lossesBetween(const Json& before, const Json& after) {
    const Leaves kept = leavesOf(after);
    const Leaves refused = manifest_.where([&](const Leaf& leaf) {
      // Go's `omitempty` leaves out a zero, which is no loss.
      return after_.valueIn(leaf.place) == nullptr && !ssa::isZeroValue(leaf.value);
    });
    const Leaves lost = outsideRemovedItems(before, kept).without(kept).where([&](const Leaf& leaf) {
      if (gone_.has(leaf)) return false;
      if (own_ && own_->has(leaf))
        return kept.valueIn(leaf.place) == nullptr && refused.hasAnywhere(leaf.value);
      const bool isForeign = isClaimedByAnother(before, leaf.location);
      return !showsAsGone(withAnotherValue(before, leaf, kept), isForeign) &&
             !showsAsGone(withoutValueAt(before, leaf.location), isForeign) && !isDerived(before, leaf);
    });
    std::vector<Loss> losses = lossesOf(lost, kept);
    if (losses.empty()) losses = shuffledItems(before, after);
    return losses;
  }

 private:
  Leaves itemsOf(const Json& object) {
    return Leaves::ofUnkeyedItems(object, converter_.rootOf(schema::versionOfObject(object)));
  }

  /// A stash that is restored by position keeps every hidden value, but may put it into another item.
  std::vector<Loss> shuffledItems(const Json& before, const Json& after) {
    const Leaves kept = leavesOf(after);
    const Leaves all = leavesOf(before);
    const Leaves shuffled = itemsOf(before).without(itemsOf(after)).where([&](const Leaf& item) {
      if (itemsGone_.has(item) ||
          !kept.includes(all.where([&](const Leaf& leaf) { return leaf.location.isWithin(item.location); })))
        return false;
      const std::optional<Json> shown = show(withoutValueAt(before, item.location));
      if (!shown) return true;
      const Leaves counterparts = items_.without(itemsOf(*shown));
      return !counterparts.empty() && !itemsGone_.includes(counterparts);
    });
    return lossesOf(shuffled, kept);
  }

  Leaves leavesOf(const Json& object) { return {object, converter_.rootOf(schema::versionOfObject(object))}; }

  static std::vector<Loss> lossesOf(const Leaves& lost, const Leaves& kept) {
    std::vector<Loss> losses;
    std::set<FieldPath> seen;
    for (const Leaf& leaf : lost.all()) {
      if (Loss loss = kept.lossOf(leaf); seen.insert(loss.location).second) losses.push_back(std::move(loss));
    }
    return losses;
  }

  std::optional<Json> show(Json variant) {
    return ++variants_ > kMostVariants ? std::nullopt : converter_.convertVariant(std::move(variant), via_);
  }

  /// A manifest replaces a list without keys as a whole. An item that it removes takes its hidden fields
  /// along.
  Leaves outsideRemovedItems(const Json& object, const Leaves& kept) {
    Leaves rest = leavesOf(object);
    Leaves unmatched = givenUp_;
    const Leaves vanished = rest.without(kept).without(gone_);
    // Of two items with an equal value, either may be the one that goes.
    const Leaves suspects = rest.where([&](const Leaf& leaf) { return vanished.has(leaf); });
    for (const FieldPath& item : unkeyedItemsAround(suspects)) {
      if (unmatched.empty()) break;
      const std::optional<Json> shown = show(withoutValueAt(object, item));
      if (!shown) continue;
      const Leaves itsOwn = before_.without(leavesOf(*shown));
      if (itsOwn.empty() || !unmatched.includes(itsOwn)) continue;
      unmatched = unmatched.without(itsOwn);
      rest = rest.where([&](const Leaf& leaf) { return !leaf.location.isWithin(item); });
    }
    return rest;
  }

  /// Whether the manifest's version shows the variant's difference as a part of the edit, which is judged
  /// there.
  bool showsAsGone(Json variant, bool isForeign) {
    const std::optional<Json> shown = show(std::move(variant));
    if (!shown) return false;
    const Leaves leaves = leavesOf(*shown);
    if (const Leaves vanished = before_.without(leaves); !vanished.empty()) {
      // The edit may have moved an item's value to another item.
      const Leaves changedItems = items_.without(itemsOf(*shown));
      const bool itemsWereEdited = !changedItems.empty() && itemsGone_.includes(changedItems);
      return gone_.includes(
          vanished.where([&](const Leaf& leaf) { return !itemsWereEdited || !leaf.unkeyedItem(); }));
    }
    if (const Leaves appeared = leaves.without(before_); !appeared.empty()) return after_.includes(appeared);
    // A manifest that was exported with its stash must not overwrite what others have stashed since.
    return !isForeign && std::ranges::any_of(kMetadataMaps, [&](const char* map) {
      const Json& values = at(stages_.read, "metadata", map);
      return std::ranges::any_of(membersOf(values), [&](const auto& entry) {
        return entry.second != at(stages_.merged, "metadata", map, entry.first) &&
               entry.second != at(*shown, "metadata", map, entry.first);
      });
    });
  }

  /// Whether a default or the webhook makes the value out of others, so that it says nothing of its own.
  bool isDerived(const Json& object, const Leaf& leaf) {
    if (++variants_ > kMostVariants) return false;
    Json variant = withoutValueAt(object, leaf.location);
    for (const std::string& stash : possibleStashes(object))
      eraseAt(variant, "metadata", "annotations", stash);
    std::optional<Json> returned = std::move(variant);
    for (const std::string& version :
         {via_, converter_.crd().storageVersion(), schema::versionOfObject(object)})
      returned = converter_.convertVariant(std::move(returned), version);
    return returned && !leavesOf(object).without(leavesOf(*returned)).has(leaf);
  }

  Converter& converter_;
  std::string via_;
  Stages stages_;
  Json body_;
  Leaves manifest_;
  Leaves before_;
  Leaves after_;
  Leaves givenUp_;  ///< What the apply removes or replaces.
  Leaves gone_;     ///< That, and what the way into storage and back takes.
  Leaves items_;    ///< Of the lists without keys, as they are read.
  Leaves itemsGone_;
  Json asLastApplied_;
  std::optional<Leaves> own_;  ///< What only crdsync has set, in the version that it used for that.
  int variants_ = 0;
};

}  // namespace

std::vector<View> tryEdit(Converter& converter, const Json& live, const Target& target, const Policy& policy,
                          const std::vector<std::string>& versions) {
  const std::string& via = target.manifest->version;
  const std::optional<Json> read = converter.convert(live, via);
  if (!read) return {};  // What the webhook refuses is not written either.
  const std::optional<Json> merged = converter.convert(mergedOver(*read, target, policy), via);
  const std::optional<Json> stored = converter.convert(merged, converter.crd().storageVersion());
  if (!merged || !stored) return {};
  const std::optional<Json> returned = converter.convert(stored, via);
  if (!returned) return {{*read, {.whole = true}}};

  EditTrial trial(converter, live, target, policy, {*read, *merged, *returned});
  std::vector<View> views = {{*read, {trial.lossesInTheManifestsVersion()}}};
  for (const std::string& detour : detoursOf(target, live, policy)) {
    if (converter.crd().find(detour) != nullptr)
      views.push_back({*read, {lossesOnDetour(converter, target, *read, *merged, detour)}, detour});
  }
  for (const std::string& version : versions) {
    const std::optional<Json> before = version == via ? std::nullopt : converter.convert(live, version);
    if (!before) continue;
    const std::optional<Json> after = converter.convert(stored, version);
    views.push_back({*before, after ? Stakes{trial.lossesBetween(*before, *after)} : Stakes{.whole = true}});
  }
  std::erase_if(views, [](const View& view) { return view.stakes.empty(); });
  return views;
}

std::vector<std::string> possibleStashes(const Json& object) {
  const ssa::Ownership ownership = ssa::Ownership::of(at(object, "metadata", "managedFields"));
  const Json content = contentOf({{"metadata", at(object, "metadata")}}, {});
  std::vector<std::string> keys;
  for (const auto& [key, value] : membersOf(at(content, "metadata", "annotations"))) {
    const auto isIn = [field = "f:" + key](const Json& fields) {
      return at(fields, "f:metadata", "f:annotations").contains(field);
    };
    // A restore from a backup claims a stash along with everything else.
    const bool holdsJson =
        Json::parse(stringAt(content, "metadata", "annotations", key), nullptr, false).is_structured();
    if (!isIn(ownership.ours) && (holdsJson || !isIn(ownership.others))) keys.push_back(key);
  }
  return keys;
}

bool isOwnValue(const Json& object, const FieldPath& location, const Policy& policy) {
  return location.isRoot() || valueAt(object, location) == nullptr ||
         withoutOwnValues(withoutValueAt(object, location), policy) == withoutOwnValues(object, policy);
}

}  // namespace crdsync::safety
