#pragma once

#include <optional>
#include <string>
#include <vector>

#include "safety/converter.h"
#include "safety/subject.h"

namespace crdsync::safety {

/// An object as one version shows it, and what a write puts at stake there.
struct View {
  Json object;
  Stakes stakes;  ///< The whole, if the webhook would refuse to show the object in this version.
  std::string
      detour;  ///< The version that loses the values, if only another manager makes the write pass it.
};

/// Applies a manifest over `live` behind a conversion webhook, and finds each value of the `versions` that
/// goes or changes although the manifest does not ask for it. The result means nothing if the converter can't
/// reach the webhook.
std::vector<View> tryEdit(Converter& converter, const Json& live, const Target& target, const Policy& policy,
                          const std::vector<std::string>& versions);

/// The annotations in which a webhook may keep values of other versions: those that nobody is known to have
/// set, and those that hold JSON.
std::vector<std::string> possibleStashes(const Json& object);

/// Whether only crdsync has a say in the value there, which the manifest may then keep or give up.
bool isOwnValue(const Json& object, const FieldPath& location, const Policy& policy);

}  // namespace crdsync::safety
