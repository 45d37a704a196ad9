#pragma once

#include <cstdint>
#include <string>

#include "core/json.h"
#include "schema/release.h"
#include "set/policy.h"

namespace crdsync {

/// Hashes of a live object that stay the same through writes that can't be drift, such as those to the
/// status.
struct Fingerprint {
  std::size_t own = 0;
  std::size_t foreignKeys =
      0;  ///< Of all labels and annotations. They matter only to a manifest that removes one.
  bool operator==(const Fingerprint&) const = default;
};

/// What crdsync needs to remember of a live object's metadata.
struct LiveState {
  std::string uid;
  std::string resourceVersion;
  std::string created;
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
  Fingerprint fingerprint;

  static LiveState of(const Json& metadata);

  [[nodiscard]] bool appliedBy(const SetId& set) const { return labelsApplied && labelledSet == set; }
  [[nodiscard]] bool ownedByAnother(const SetId& set) const {
    return labelsApplied && !labelledSet.empty() && labelledSet != set;
  }
};

}  // namespace crdsync
