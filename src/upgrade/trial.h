#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/rule.h"
#include "set/step.h"

namespace crdsync::upgrade {

/// The trial of a new storage version behind a conversion webhook, as the CRD's annotation keeps it.
struct Trial {
  std::string from;           ///< The storage version before it.
  std::vector<Finding> lost;  ///< What it showed when it last ran to its end.
  // Both are set once it has failed. While they stay the same, it would fail again.
  std::string inputs;  ///< A hash of what crdsync brought to it.
  std::string reads;   ///< A hash of one object that it lost, as both versions show it. Empty if they don't.

  /// The one that the step must pass before its CRD is applied, if any.
  static std::optional<Trial> before(const Step& step);
  /// Nothing unless `text` is what text() returned.
  static std::optional<Trial> parse(const std::string& text);
  [[nodiscard]] std::string text() const;
};

/// The proposed CRD with the live one's versions as they are, plus those that are new, stored as `storage`.
/// If that is the proposed storage version, it has its proposed schema.
Json onTrial(Json proposed, const Json& live, const std::string& storage);

}  // namespace crdsync::upgrade
