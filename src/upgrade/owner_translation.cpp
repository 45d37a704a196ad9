#include "upgrade/owner_translation.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "core/keys.h"
#include "core/log.h"
#include "ssa/field_set.h"
#include "ssa/ownership.h"
#include "upgrade/ownable_values.h"

namespace crdsync::upgrade {
namespace {

/// To a webhook in Go, an absent value is a zero, so a zero is replaced instead.
Json withoutValues(Json object, const std::set<FieldPath>& locations) {
  for (const FieldPath& location : std::views::reverse(locations)) {
    Json& value = *valueAt(object, location);
    if (value == false) {
      value = true;
    } else if (value == 0) {
      value = 1;
    } else if (value.is_string() && asString(value).empty()) {
      value = "x";
    } else {
      eraseValueAt(object, location);
    }
  }
  return object;
}

/// Whether `to` has each value of `from` that is in the field set. A webhook may make a label of a field.
bool keepsFields(const Json& fields, const Json& from, const Json& to, const schema::Node& root) {
  for (const std::string map : {"labels", "annotations"}) {
    for (const auto& [key, value] : membersOf(at(from, "metadata", map))) {
      if (value != at(to, "metadata", map, key) && at(fields, "f:metadata", "f:" + map).contains("f:" + key))
        return false;
    }
  }
  return std::ranges::none_of(valuesMissingFrom(ownableValuesOf(from, root), ownableValuesOf(to, root)),
                              [&](const auto& entry) { return isIn(fields, from, entry.second.location); });
}

/// An entry that claims each value which no other entry has, or null. A default needs no owner.
Json entryForOrphans(const Json& object, const schema::Node& root, const Json& entries) {
  Json fields = Json::object();
  for (const auto& [place, value] : ownableValuesOf(object, root)) {
    const auto isOwner = [&, &value = value](const Json& entry) {
      return isIn(at(entry, "fieldsV1"), object, value.location);
    };
    if (!value.isDefault && std::ranges::none_of(elementsOf(entries), isOwner)) value.addTo(fields);
  }
  if (fields.empty()) return nullptr;
  return {{"manager", keys::kMigrationManager},
          {"operation", "Update"},
          {"apiVersion", at(object, "apiVersion")},
          {"fieldsType", "FieldsV1"},
          {"fieldsV1", std::move(fields)}};
}

}  // namespace

OwnerTranslation::OwnerTranslation(const Context& context, const Json& crd)
    : context_(context),
      crd_(schema::Crd::parse(crd)),
      webhook_(context.reader.conversionWebhook(at(crd, "spec", "conversion", "webhook"))) {
  for (const schema::Version& version : crd_.versions)
    roots_.try_emplace(version.name, version.schema(), patterns_);
}

Json OwnerTranslation::translate(const Json& object, const IsStale& isStale, const std::string& version) {
  Json entries = at(object, "metadata", "managedFields");
  const std::optional<Json> goal = convert(object, version);
  std::map<std::string, std::optional<Json>> asWritten;
  bool losesClaims = false;
  for (Json& entry : entries) {
    if (!isStale(entry)) continue;
    const std::string own = schema::versionOfObject(entry);
    if (!asWritten.contains(own)) asWritten[own] = convert(object, own);
    const std::optional<Json>& written = asWritten[own];
    Json& fields = entry["fieldsV1"];
    const std::optional<Json> renamed =
        goal && written ? counterpartsOf(fields, *written, *goal) : std::nullopt;
    // A webhook may omit a zero from the manager's version, and show it in the other.
    losesClaims |= !ssa::followsTheManifest(entry) && ssa::namesMissingFields(fields, object) &&
                   (!renamed || ssa::namesMissingFields(fields, *written));
    if (renamed) ssa::uniteFields(fields, *renamed);
  }
  if (Json keeper = losesClaims ? entryForOrphans(object, rootOf(object), entries) : Json();
      !keeper.is_null()) {
    log::warn("the conversion webhook does not show who owns the renamed fields of {}, so {} owns them now",
              crd_.idOf(object).text(), keys::kMigrationManager);
    entries.push_back(std::move(keeper));
  }
  return entries;
}

/// They are the values that vanish from `goal` when the manager's values are taken away.
std::optional<Json> OwnerTranslation::counterpartsOf(const Json& fields, const Json& asWritten,
                                                     const Json& goal) {
  const schema::Node& root = rootOf(goal);
  const OwnableValues goalValues = ownableValuesOf(goal, root);
  const OwnableValues moved = valuesMissingFrom(ownableValuesOf(asWritten, rootOf(asWritten)), goalValues);
  Json counterparts = Json::object();
  // An item takes the values of other managers along, so keys have a round of their own.
  for (const bool keys : {false, true}) {
    std::set<FieldPath> owned;
    for (const auto& [place, value] : moved) {
      if (value.isKey == keys && isIn(fields, asWritten, value.location))
        owned.insert(keys ? value.location.parent() : value.location);
    }
    if (owned.empty()) continue;
    const std::optional<Json> with = convert(asWritten, schema::versionOfObject(goal));
    const std::optional<Json> without =
        convert(withoutValues(asWritten, owned), schema::versionOfObject(goal));
    if (!with || !without) return std::nullopt;
    for (const auto& [place, value] :
         valuesMissingFrom(ownableValuesOf(*with, root), ownableValuesOf(*without, root))) {
      if (goalValues.contains(place) && (value.isKey || !keys)) value.addTo(counterparts);
    }
  }
  return counterparts;
}

Json OwnerTranslation::withoutRegainedValues(Json applied, const Json& before, const Json& givenUp) {
  const std::optional<Json> earlier = convert(before, schema::versionOfObject(applied));
  if (!earlier) return applied;
  const std::set<FieldPath> abandoned = abandonedIn(applied, *earlier, givenUp, rootOf(applied));
  for (const FieldPath& location : std::views::reverse(abandoned)) {
    if (isOwnedInNoVersion(applied, location)) eraseValueAt(applied, location);
  }
  return applied;
}

bool OwnerTranslation::isOwnedInNoVersion(const Json& object, const FieldPath& location) {
  std::map<std::string, Json> fieldsByVersion;
  for (const Json& entry : at(object, "metadata", "managedFields"))
    ssa::uniteFields(fieldsByVersion[schema::versionOfObject(entry)], at(entry, "fieldsV1"));
  fieldsByVersion.erase(schema::versionOfObject(object));
  std::set<FieldPath> inside;
  for (const auto& [place, value] : ownableValuesOf(object, rootOf(object))) {
    if (!value.isKey && value.location.isWithin(location)) inside.insert(value.location);
  }
  Json erased = object;
  eraseValueAt(erased, location);
  for (const auto& [version, fields] : fieldsByVersion) {
    const std::optional<Json> shown = convert(object, version);
    if (!shown) return false;
    for (const Json& variant : {erased, withoutValues(object, inside)}) {
      const std::optional<Json> changed = convert(variant, version);
      if (!changed || !keepsFields(fields, *shown, *changed, rootOf(*shown)) ||
          !keepsFields(fields, *changed, *shown, rootOf(*shown)))
        return false;
    }
  }
  return true;
}

bool OwnerTranslation::webhookAnswers() {
  std::call_once(greeted_, [&] {
    try {
      webhook_.greet(crd_.apiVersion(crd_.storageVersion()), context_.stop);
      answers_ = true;
    } catch (const RemoteError& error) {
      log::debug("the conversion webhook of {} can't be called: {}", crd_.name, error.what());
    }
  });
  return answers_;
}

std::optional<Json> OwnerTranslation::convert(const Json& object, const std::string& version) {
  // The pass may have read the object through a version that it has retired since.
  if (!roots_.contains(version)) return std::nullopt;
  if (schema::versionOfObject(object) == version) return object;
  if (!webhookAnswers()) return std::nullopt;
  try {
    auto converted = webhook_.convert({object}, crd_.apiVersion(version), context_.stop);
    return converted ? std::optional(std::move(converted->front())) : std::nullopt;
  } catch (const RemoteError&) {
    // A webhook may crash on what no client wrote, or on a retired version. This throws if it is down.
    webhook_.greet(crd_.apiVersion(crd_.storageVersion()), context_.stop);
    return std::nullopt;
  }
}

const schema::Node& OwnerTranslation::rootOf(const Json& object) const {
  return roots_.at(schema::versionOfObject(object));
}

}  // namespace crdsync::upgrade
