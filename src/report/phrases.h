#pragma once

#include <string>
#include <vector>

#include "crdsync/report.h"

// Wording that the text and Markdown forms share.
namespace crdsync::report {

inline bool showsStates(Report::Kind kind) {
  return kind == Report::Kind::Status || kind == Report::Kind::Served;
}

constexpr std::size_t kShortCommit = 12;

/// Such as "ConfigMap shop/settings".
std::string subjectOf(const ObjectReport& object);

/// Such as "1 created, 2 held, 30 unchanged"; or the states, for a status.
std::string tally(const Report& report);

/// Such as "3 fields added, 1 removed, 2 changed", or "" if no field is concerned.
std::string fieldSummary(const std::vector<Finding>& findings);

/// Such as "v1 .spec.color: field removed".
std::string findingText(const Finding& finding);
/// Such as "2 objects affected (shop/blue, shop/red; by manager: helm 2)", or "".
std::string impactText(const Finding& finding);

/// Such as "held since commit 825e8aa96d1e", or "".
std::string sinceText(const ObjectReport& object);

/// The findings of an audit that have one rule.
struct Topic {
  std::string rule;
  std::string consequence;  ///< For someone who does not know the rule.
  std::size_t crds = 0;
  std::vector<std::pair<const ObjectReport*, const Finding*>> findings;
};
/// The most urgent first.
std::vector<Topic> topicsOf(const Report& audit);

/// Those that hold first, then the breaking ones, then the notes.
std::vector<const Finding*> byImportance(const std::vector<Finding>& findings);

/// Whether a diff has something to say about it.
bool isWorthShowing(const ObjectReport& object);

}  // namespace crdsync::report
