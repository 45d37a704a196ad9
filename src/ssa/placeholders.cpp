#include "ssa/placeholders.h"

#include <algorithm>
#include <string>
#include "core/keys.h"
#include "ssa/field_set.h"
#include "ssa/installers.h"
#include "ssa/ownership.h"

namespace crdsync::ssa {

namespace {

bool isBlank(const Json& value) {
  return (value.is_array() && value.empty()) || (value.is_string() && asString(value).empty());
}

bool hasBlank(const Json& value) {
  return isBlank(value) || (value.is_structured() && std::any_of(value.begin(), value.end(), hasBlank));
}

/// Whether `live` is `desired` with something in the place of its placeholders.
bool onlyFills(const Json& live, const Json& desired) {
  if (isBlank(desired) || live == desired) return true;
  if (desired.is_array())
    return live.is_array() && std::ranges::equal(elementsOf(live), elementsOf(desired), onlyFills);
  return desired.is_object() && std::ranges::all_of(membersOf(desired), [&](const auto& field) {
           return onlyFills(at(live, field.first), field.second);
         });
}

/// To fill a field is to take it from us. While it is ours too, its value is one that git once had.
void yieldWithin(Json& desired, const Json& live, Owners owners, const FieldPath& here, bool isAsApplied,
                 std::vector<FieldPath>& yielded) {
  if (owners.others.empty()) return;
  for (std::size_t index = 0; index < elementsOf(desired).size(); ++index) {
    const std::string key = keyOfItem(owners.others, desired[index]);
    const auto twin =
        std::ranges::find_if(elementsOf(live), [&](const Json& other) { return namesItem(key, other); });
    if (twin != elementsOf(live).end())
      yieldWithin(desired[index], *twin, owners.child(key), here / index, isAsApplied, yielded);
  }
  if (!desired.is_object()) return;
  auto& members = desired.get_ref<Json::object_t&>();
  std::erase_if(members, [&](const auto& field) {
    const Owners own = owners.child("f:" + field.first);
    const Json& filled = at(live, field.first);
    if (own.others.is_null() || !own.ours.is_null() || isZeroValue(filled) || filled == field.second)
      return false;
    // Others fill an empty map key by key, unless it is owned as a whole. An empty selector means everything.
    const bool isEmptyMap = field.second == Json::object() && !field.first.ends_with("elector");
    const bool isFilledInside = isAsApplied && hasBlank(field.second) && onlyFills(filled, field.second);
    const bool isFilled = isBlank(field.second) || (own.others.empty() && (isEmptyMap || isFilledInside));
    if (isFilled) yielded.push_back(here / field.first);
    return isFilled;
  });
  for (auto& [key, value] : members)
    yieldWithin(value, at(live, key), owners.child("f:" + key), here / key, isAsApplied, yielded);
}

}  // namespace

Json controllersFields(const Json& live) {
  Json fields;
  for (const Json& entry : at(live, "metadata", "managedFields")) {
    const std::string& manager = stringAt(entry, "manager");
    if (manager != keys::kFieldManager && manager != "helm" && !manager.starts_with("kubectl") &&
        !isGitOpsManager(manager))
      uniteFields(fields, at(entry, "fieldsV1"));
  }
  return fields;
}

bool hasPlaceholder(const Json& value) {
  return isBlank(value) || (value.is_structured() &&
                            (value.empty() || std::any_of(value.begin(), value.end(), hasPlaceholder)));
}

std::vector<FieldPath> yieldPlaceholders(const ObjectId& id, Json& object, const Json& live,
                                         bool isAsApplied) {
  const bool isRbac = id.group == "rbac.authorization.k8s.io";
  if (isRbac && id.kind == "ClusterRole" && object.contains("aggregationRule")) object.erase("rules");
  std::vector<FieldPath> yielded;
  // There an empty list denies something, whoever has filled it.
  if (isRbac || id.kind.ends_with("NetworkPolicy") || id.isCrd() || !hasPlaceholder(object)) return yielded;
  const Json& entries = at(live, "metadata", "managedFields");
  Json theirs = controllersFields(live);
  // Nobody knows who has filled it, and a generated key can't be had again.
  if (entries.empty() && (id.isCore("Secret") || id.isCore("ConfigMap"))) {
    for (const auto& [key, value] : membersOf(at(live, "data")))
      theirs["f:data"]["f:" + key] = Json::object();
  }
  yieldWithin(object, live, {Ownership::of(entries).ours, theirs}, {}, isAsApplied, yielded);
  return yielded;
}

}  // namespace crdsync::ssa
