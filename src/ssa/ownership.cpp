#include "ssa/ownership.h"

#include <algorithm>

#include "core/keys.h"
#include "core/object.h"
#include "ssa/installers.h"

namespace crdsync::ssa {
namespace {

// The server gives this name to whatever an object held when it had no managedFields.
constexpr const char* kUnknownManager = "before-first-apply";

enum class Claim {
  None,
  Everything,   ///< It applied a manifest, whose successor ours is.
  WhatWeSet,    ///< It may have stored more than a manifest holds, such as a Secret's values.
  WhatWeShare,  ///< What we set or have set, which could otherwise never leave with the manifest.
};

Claim claimOn(const Json& entry, const Json& desired, bool firstApply) {
  const std::string& manager = stringAt(entry, "manager");
  const bool applied = stringAt(entry, "operation") == "Apply";
  if (!stringAt(entry, "subresource").empty()) return Claim::None;
  if (manager == keys::kFieldManager) return applied ? Claim::None : Claim::Everything;
  if (manager == kUnknownManager) return Claim::WhatWeSet;
  if (!firstApply) return isGitOpsManager(manager) ? Claim::WhatWeShare : Claim::None;
  // A chart generates passwords, which no manifest in git holds.
  if (manager == "helm" || isGitOpsManager(manager))
    return stringAt(desired, "kind") == "Secret" ? Claim::WhatWeSet : Claim::Everything;
  if (manager == "kubectl-client-side-apply" || manager == "kubectl-last-applied" ||
      (manager == "kubectl" && applied)) {
    return Claim::Everything;
  }
  if (manager == "kubectl-create" || manager == "kubectl-replace") {
    return stringAt(desired, "kind") == "CustomResourceDefinition" ? Claim::Everything : Claim::WhatWeSet;
  }
  return Claim::None;
}

// An update's entry also lists the defaults that the server filled in. kubectl's copy of the manifest tells
// them apart.
Json takeManifestFields(Json& fields, const Json& entry, const Json& live) {
  Json lastApplied =
      Json::parse(stringAt(live, "metadata", "annotations", keys::kLastApplied), nullptr, false);
  const std::string& manager = stringAt(entry, "manager");
  const bool clientSide = manager == "kubectl-client-side-apply" ||
                          (isArgoCdManager(manager) && stringAt(entry, "operation") == "Update");
  if (!clientSide || !at(lastApplied, "metadata").is_object() || lastApplied.contains("stringData")) {
    return std::exchange(fields, Json::object());
  }
  lastApplied["metadata"]["annotations"] = at(live, "metadata", "annotations");
  Json taken = extractFields(fields, lastApplied);
  fields = Json::object();
  return taken;
}

}  // namespace

bool isOurEntry(const Json& entry) {
  return stringAt(entry, "manager") == keys::kFieldManager && stringAt(entry, "operation") == "Apply";
}

bool followsTheManifest(const Json& entry) {
  return stringAt(entry, "manager") == keys::kFieldManager ||
         stringAt(entry, "manager") == keys::kStatusManager;
}

bool appliedLabel(const Json& metadata, const std::string& label) {
  bool copied = false;
  for (const Json& entry : at(metadata, "managedFields")) {
    if (!at(entry, "fieldsV1", "f:metadata", "f:labels").contains("f:" + label)) continue;
    if (isOurEntry(entry)) return true;
    copied = copied || stringAt(entry, "manager") != kUnknownManager;
  }
  return !copied && at(metadata, "labels").contains(label);
}

Ownership Ownership::of(const Json& managedFields) {
  Ownership ownership;
  for (const Json& entry : managedFields) {
    uniteFields(isOurEntry(entry) ? ownership.ours : ownership.others, at(entry, "fieldsV1"));
  }
  return ownership;
}

std::optional<Takeover> takeOver(const Json& live, const Json& desired, bool firstApply,
                                 const std::string& withNulls) {
  Takeover takeover{.managedFields = Json::array()};
  Json ours = {{"manager", keys::kFieldManager},
               {"operation", "Apply"},
               {"apiVersion", at(live, "apiVersion")},
               {"fieldsType", "FieldsV1"},
               {"fieldsV1", Json::object()}};
  for (Json entry : at(live, "metadata", "managedFields")) {
    if (!at(entry, "fieldsV1").is_object()) continue;
    Json& fields = entry["fieldsV1"];
    if (isOurEntry(entry)) {
      ours["apiVersion"] = at(entry, "apiVersion");
      uniteFields(ours["fieldsV1"], fields);
      continue;
    }
    if (const Claim claim = claimOn(entry, desired, firstApply); claim != Claim::None) {
      Json taken = claim == Claim::Everything ? takeManifestFields(fields, entry, live)
                                              : extractFields(fields, desired);
      if (claim == Claim::WhatWeShare)
        uniteFields(taken, extractShared(fields, Ownership::of(at(live, "metadata", "managedFields")).ours));
      if (!taken.empty()) takeover.from.push_back(stringAt(entry, "manager"));
      uniteFields(ours["fieldsV1"], taken);
    }
    if (!withNulls.empty() && stringAt(entry, "manager").starts_with("kubectl") &&
        !entry.contains("subresource")) {
      const Json taken = extractUnset(fields, Json::parse(withNulls));
      if (!taken.empty() && !contains(takeover.from, stringAt(entry, "manager")))
        takeover.from.push_back(stringAt(entry, "manager"));
      uniteFields(ours["fieldsV1"], taken);
    }
    if (!fields.empty()) takeover.managedFields.push_back(std::move(entry));
  }
  if (takeover.from.empty()) return std::nullopt;
  takeover.managedFields.push_back(std::move(ours));
  return takeover;
}

Json renameApiVersion(const Json& managedFields, const std::function<bool(const Json& entry)>& isStale,
                      const std::string& newApiVersion) {
  Json renamed = Json::array();
  for (Json entry : managedFields) {
    if (isStale(entry)) entry["apiVersion"] = newApiVersion;
    // The server would keep only the last of two entries that now have the same identity.
    const auto twin = std::find_if(renamed.begin(), renamed.end(), [&](const Json& other) {
      return std::ranges::all_of(std::array{"manager", "operation", "apiVersion", "subresource"},
                                 [&](const char* key) { return at(other, key) == at(entry, key); });
    });
    if (twin == renamed.end()) {
      renamed.push_back(std::move(entry));
    } else {
      uniteFields((*twin)["fieldsV1"], at(entry, "fieldsV1"));
    }
  }
  return renamed;
}

std::vector<std::string> rivalManagers(const Json& managedFields, const Json& desired) {
  std::vector<std::string> rivals;
  for (const Json& entry : managedFields) {
    Json fields = at(entry, "fieldsV1");
    const std::string& manager = stringAt(entry, "manager");
    if (!manager.starts_with(keys::kFieldManager) && !contains(rivals, manager) &&
        !extractFields(fields, desired).empty()) {
      rivals.push_back(manager);
    }
  }
  return rivals;
}

}  // namespace crdsync::ssa
