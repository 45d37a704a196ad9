#include "report/phrases.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/object.h"
#include "core/rule.h"
#include "core/text.h"

namespace crdsync::report {

std::string subjectOf(const ObjectReport& object) {
  return ObjectId{"", object.kind, object.ns, object.name}.text();
}

std::string tally(const Report& report) {
  std::vector<std::string> parts;
  const auto add = [&](auto value, auto member) {
    const auto count = std::ranges::count(report.objects, value, member);
    if (count > 0) parts.push_back(fmt::format("{} {}", count, toString(value)));
  };
  if (report.kind == Report::Kind::Status) {
    for (const State state : {State::Failed, State::Held, State::Pending, State::Ready})
      add(state, &ObjectReport::state);
  } else {
    for (const Action action : {Action::Failed, Action::Held, Action::Deleted, Action::Created,
                                Action::Configured, Action::Skipped, Action::Unchanged}) {
      add(action, &ObjectReport::action);
    }
  }
  return parts.empty() ? "no objects" : join(parts, ", ");
}

std::string fieldSummary(const std::vector<Finding>& findings) {
  std::set<std::string> added;
  std::set<std::string> removed;
  std::set<std::string> changed;
  for (const Finding& finding : findings) {
    if (finding.path.empty()) continue;
    (hasRule(finding, Rule::FieldAdded)     ? added
     : hasRule(finding, Rule::FieldRemoved) ? removed
                                            : changed)
        .insert(finding.path);
  }
  std::vector<std::string> parts;
  for (const auto& [paths, verb] :
       {std::pair(&added, "added"), std::pair(&removed, "removed"), std::pair(&changed, "changed")}) {
    if (paths->empty()) continue;
    parts.push_back(fmt::format(
        "{} {}", parts.empty() ? countOf(paths->size(), "field") : std::to_string(paths->size()), verb));
  }
  return join(parts, ", ");
}

std::string findingText(const Finding& finding) {
  const std::string place = trim(finding.version + " " + finding.path);
  return place.empty() ? finding.message : place + ": " + finding.message;
}

std::string impactText(const Finding& finding) {
  constexpr std::size_t kNamed = 5;
  std::vector<std::string> parts;
  if (const auto& affected = finding.affected; affected && affected->count > 0) {
    parts.push_back(fmt::format("{} affected ({})", countOf(affected->count, "object"),
                                listSome(affected->objects, kNamed, affected->count)));
  } else if (affected && finding.severity == Severity::Breaking && finding.impact == Impact::None) {
    parts.emplace_back("no object affected");
  }
  if (finding.accepted) parts.emplace_back("accepted");
  return join(parts, "; ");
}

std::vector<const Finding*> byImportance(const std::vector<Finding>& findings) {
  std::vector<const Finding*> sorted;
  sorted.reserve(findings.size());
  for (const Finding& finding : findings) sorted.push_back(&finding);
  std::ranges::stable_sort(sorted, {}, [](const Finding* finding) {
    return std::tuple(!finding->holds(), finding->severity, !hasRule(*finding, Rule::FieldRemoved),
                      !hasRule(*finding, Rule::FieldAdded));
  });
  return sorted;
}

bool isWorthShowing(const ObjectReport& object) {
  return object.action != Action::Unchanged || !object.message.empty() || !object.steps.empty();
}

}  // namespace crdsync::report
