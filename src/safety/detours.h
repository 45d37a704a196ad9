#pragma once

#include <set>
#include <string>
#include <vector>

#include "safety/converter.h"
#include "safety/subject.h"

// To prune, a server-side apply converts the merged object to each version that managedFields name. It then
// takes a field of our last apply that did not return for one that we gave up, and removes all of it.
namespace crdsync::safety {

/// The versions other than the manifest's that crdsync's apply passes `live` through.
std::set<std::string> detoursOf(const Target& target, const Json& live, const Policy& policy);

/// The field set that the manifest gives up, if a detour might bring it back from a webhook's stash. Else
/// empty.
Json regainableFields(const Target& target, const Json& live, const Policy& policy);

/// What the detour through `version` removes. `read` and `merged` are the object in the manifest's version,
/// without and with the manifest applied.
std::vector<Loss> lossesOnDetour(Converter& converter, const Target& target, const Json& read,
                                 const Json& merged, const std::string& version);

}  // namespace crdsync::safety
