#include "upgrade/owner_translation.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "core/keys.h"
#include "core/log.h"
#include "schema/validate/coerce.h"
#include "ssa/field_set.h"
#include "ssa/ownership.h"
#include "upgrade/counterparts.h"
#include "upgrade/ownable_values.h"

namespace crdsync::upgrade {
namespace {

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

/// No variant shows what a zero that the webhook omits stands for in another version.
bool claimsOmittedValues(Json fields, const Json& object) {
  eraseAt(fields, "f:metadata");
  eraseAt(fields, "f:status");
  return ssa::namesMissingFields(fields, object);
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
    const bool isOurs = ssa::followsTheManifest(entry);
    const bool needsNewNames = !isOurs && ssa::namesMissingFields(fields, object);
    // A webhook may omit a zero from the manager's version, and show it in the other.
    const bool claimsHiddenValues = !written || ssa::namesMissingFields(fields, *written);
    const bool moved = goal && written &&
                       moveClaims(fields,
                                  {*written, rootOf(*written), *goal, rootOf(*goal),
                                   [&](const Json& variant) { return convert(variant, version); }},
                                  isOurs ? InDoubt::DropOldName : InDoubt::KeepOldName);
    losesClaims |= needsNewNames && (!moved || claimsHiddenValues);
  }
  if (Json keeper = losesClaims ? entryForOrphans(object, rootOf(object), entries) : Json();
      !keeper.is_null()) {
    log::warn("the conversion webhook does not show who owns the renamed fields of {}, so {} owns them now",
              crd_.idOf(object).text(), keys::kMigrationManager);
    entries.push_back(std::move(keeper));
  }
  return entries;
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
  schema::coerce(erased, rootOf(object), schema::Unknown::KeptEverywhere);
  for (const auto& [version, fields] : fieldsByVersion) {
    const std::optional<Json> shown = convert(object, version);
    if (!shown || claimsOmittedValues(fields, *shown)) return false;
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
