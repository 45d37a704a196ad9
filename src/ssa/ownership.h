#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/json.h"
#include "ssa/field_set.h"

namespace crdsync::ssa {

/// An object's managedFields, as our set and that of everyone else.
struct Ownership {
  Json ours;
  Json others;

  static Ownership of(const Json& managedFields);
  [[nodiscard]] Owners owners() const { return {ours, others}; }
};

/// Whether the managedFields entry is that of our server-side apply.
bool isOurEntry(const Json& entry);

/// Whether the entry is one that crdsync moves to the manifest's version before it applies the object.
bool followsTheManifest(const Json& entry);

/// Whether our apply put this label on the object. Whoever copies a label owns it, so one that nobody is
/// known to own is ours, on an object whose managedFields were stripped.
bool appliedLabel(const Json& metadata, const std::string& label);

struct Takeover {
  Json managedFields;
  std::vector<std::string> from;  ///< The managers that give up fields.
};

/// The managedFields with which the fields of the object's installer are ours, so that a field that leaves
/// the source leaves the cluster. Nothing if there is none to take. An installer gives up its fields once,
/// at `firstApply`: what it sets afterwards is someone's own addition. What kubectl has set goes at any time
/// if `withNulls`, from the manifest, says that it is not set.
std::optional<Takeover> takeOver(const Json& live, const Json& desired, bool firstApply,
                                 const std::string& withNulls = "");

/// The managedFields with each entry that `isStale` moved to `newApiVersion`.
Json renameApiVersion(const Json& managedFields, const std::function<bool(const Json& entry)>& isStale,
                      const std::string& newApiVersion);

/// The managers other than us that own something that `desired` sets.
std::vector<std::string> rivalManagers(const Json& managedFields, const Json& desired);

}  // namespace crdsync::ssa
