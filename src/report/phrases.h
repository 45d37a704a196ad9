#pragma once

#include <string>
#include <vector>

#include "crdsync/report.h"

// Wording that the text and Markdown forms share.
namespace crdsync::report {

/// Such as "ConfigMap shop/settings".
std::string subjectOf(const ObjectReport& object);

/// Such as "1 created, 2 held, 30 unchanged"; or the states, for a status.
std::string tally(const Report& report);

/// Such as "3 fields added, 1 removed, 2 changed", or "" if no field is concerned.
std::string fieldSummary(const std::vector<Finding>& findings);

/// Such as "v1 .spec.color: field removed".
std::string findingText(const Finding& finding);
/// Such as "2 objects affected (shop/blue, shop/red)", or "".
std::string impactText(const Finding& finding);

/// Those that hold first, then the breaking ones, then the notes.
std::vector<const Finding*> byImportance(const std::vector<Finding>& findings);

/// Whether a diff has something to say about it.
bool isWorthShowing(const ObjectReport& object);

}  // namespace crdsync::report
