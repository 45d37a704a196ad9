#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "schema/diff/change.h"

namespace crdsync::schema {

/// Compares the CEL rules that two schemas have at `path`. `reshaped` has the paths, there or below, whose
/// values a rule would now see otherwise. A rule that reads one of those is as much a risk as a new one.
std::optional<Change> compareCelRules(const Json& before, const Json& after, const FieldPath& path,
                                      const std::vector<FieldPath>& reshaped);

/// The expressions of all the rules in `schema`, at any depth.
std::set<std::string> celRulesWithin(const Json& schema);

/// Whether a string of this format is something else to a rule.
bool changesCelType(const std::string& format);

}  // namespace crdsync::schema
