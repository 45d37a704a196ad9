#pragma once

#include <map>
#include <string>
#include "core/json.h"

namespace crdsync::ssa {

/// The merged object without those parts that the manifest does not have and that the server's `causes`
/// blame: a leftover that the manifest's choice excludes, or the edited twin of one of its list items.
Json withoutBlockers(Json merged, const Json& desired, const std::multimap<std::string, std::string>& causes);

}  // namespace crdsync::ssa
