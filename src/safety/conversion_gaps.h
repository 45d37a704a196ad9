#pragma once

#include <string>
#include <vector>

#include "core/json.h"
#include "crdsync/finding.h"

namespace crdsync::safety {

/// An old version that has more fields than the new storage version has room for. A conversion webhook may
/// rename and move fields, so this is all that the schemas alone can show of a loss.
struct ConversionGap {
  /// Two CRDs with the old version alone, one with its schema and one with that of the storage version.
  Json before;
  Json after;
  std::string storageVersion;
  std::vector<std::string> homeless;  ///< The paths of the fields that may have nowhere to go.

  /// Of the findings between `before` and `after`, those that hold because objects use such a field.
  [[nodiscard]] std::vector<Finding> losses(std::vector<Finding> findings) const;
};

/// Empty unless a webhook is about to convert stored objects.
std::vector<ConversionGap> conversionGaps(const Json& live, const Json& proposed);

/// The paths at which `before` has a value and `after` has none, with list items as [*].
std::vector<std::string> lostPaths(const Json& before, const Json& after);

}  // namespace crdsync::safety
