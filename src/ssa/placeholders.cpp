#include "ssa/placeholders.h"

#include <algorithm>
#include <string>
#include "core/keys.h"
#include "ssa/field_set.h"
#include "ssa/installers.h"

namespace crdsync::ssa {

namespace {

bool isPlaceholder(const Json& value) {
  return (value.is_array() && value.empty()) || (value.is_string() && asString(value).empty());
}

void yieldWithin(Json& desired, const Json& live, const Json& theirs) {
  if (theirs.empty()) return;
  if (desired.is_array()) {
    for (Json& item : desired) {
      const std::string key = keyOfItem(theirs, item);
      const auto twin =
          std::ranges::find_if(elementsOf(live), [&](const Json& other) { return namesItem(key, other); });
      if (twin != elementsOf(live).end()) yieldWithin(item, *twin, at(theirs, key));
    }
  }
  if (!desired.is_object()) return;
  auto& members = desired.get_ref<Json::object_t&>();
  std::erase_if(members, [&](const auto& field) {
    return isPlaceholder(field.second) && theirs.contains("f:" + field.first) &&
           !isZeroValue(at(live, field.first));
  });
  for (auto& [key, value] : members) yieldWithin(value, at(live, key), at(theirs, "f:" + key));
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

void yieldPlaceholders(const ObjectId& id, Json& object, const Json& live) {
  const bool isRbac = id.group == "rbac.authorization.k8s.io";
  if (isRbac && id.kind == "ClusterRole" && object.contains("aggregationRule")) object.erase("rules");
  // There an empty list denies something, whoever has filled it.
  if (isRbac || id.kind.ends_with("NetworkPolicy") || id.isCrd()) return;
  yieldWithin(object, live, controllersFields(live));
}

}  // namespace crdsync::ssa
