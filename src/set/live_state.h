#pragma once

#include <cstdint>
#include <string>

#include "core/json.h"
#include "schema/release.h"
#include "set/policy.h"

namespace crdsync {

/// What crdsync needs to remember of a live object's metadata.
struct LiveState {
  std::string uid;
  std::string resourceVersion;
  std::int64_t generation = 0;
  SetId labelledSet;
  bool labelsApplied = false;  ///< crdsync put the set's labels there; nobody copied them.
  std::string state;
  std::string message;
  std::string revision;
  std::string digest;
  schema::Release release;
  bool paused = false;
  bool terminating = false;
  bool neverPrune = false;
  bool deletionConfirmed = false;
  bool gardenerProtected = false;
  /// Stays the same through writes that can't be drift, such as those to the status.
  std::size_t fingerprint = 0;

  static LiveState of(const Json& metadata);

  [[nodiscard]] bool appliedBy(const SetId& set) const { return labelsApplied && labelledSet == set; }
  [[nodiscard]] bool ownedByAnother(const SetId& set) const {
    return labelsApplied && !labelledSet.empty() && labelledSet != set;
  }
};

}  // namespace crdsync
