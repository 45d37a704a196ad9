#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/record.h"
#include "plan/step.h"

namespace crdsync::plan {

/// Decides on one object of the record from its live metadata, which is absent if the object is gone.
Removal planRemoval(const ObjectId& id, const Record::Entry& entry, std::optional<LiveState> live,
                    const Policy& policy);

/// What deleting a CRD would take with it, beyond the objects that are being deleted anyway.
struct Bystanders {
  Affected objects;
  std::string uncountable;  ///< Why they could not be counted, if so.
};

/// Holds the deletion unless it is confirmed or needs no confirmation. `bystanders` matters for a CRD alone.
void requireConfirmation(Removal& removal, const Bystanders& bystanders);

/// Why `count` objects may not be pruned at once, or "" if they may. With a `suspicion` that the source is
/// mistyped, only a --max-prune that is spelled out allows any.
std::string pruneRefusal(std::size_t count, const std::string& suspicion, std::size_t setSize,
                         const Policy& policy);

/// Turns a deletion into something else.
void keep(Removal& removal, Outcome outcome);

}  // namespace crdsync::plan
