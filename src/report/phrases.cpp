#include "report/phrases.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/object.h"
#include "core/rule.h"
#include "core/text.h"

namespace crdsync::report {

std::string subjectOf(const ObjectReport& object) {
  return ObjectId{"", object.kind, object.ns, object.name}.text();
}

std::string tally(const Report& report) {
  if (report.kind == Report::Kind::Audit) {
    const auto troubled =
        std::ranges::count_if(report.objects, [](const ObjectReport& crd) { return !crd.findings.empty(); });
    const auto failed = std::ranges::count(report.objects, State::Failed, &ObjectReport::state);
    return fmt::format(
        "{} of {} with findings, {} examined{}", troubled, countOf(report.objects.size(), "CRD"),
        countOf(report.examined, "object"),
        failed == 0 ? "" : fmt::format(", {} not read", countOf(static_cast<std::size_t>(failed), "CRD")));
  }
  std::vector<std::string> parts;
  const auto add = [&](auto value, auto member) {
    const auto count = std::ranges::count(report.objects, value, member);
    if (count > 0) parts.push_back(fmt::format("{} {}", count, toString(value)));
  };
  if (showsStates(report.kind)) {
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
  std::vector<std::string> parts;
  if (const auto& affected = finding.affected; affected && affected->count > 0) {
    std::vector<std::string> managers;
    for (const auto& [manager, count] : affected->managers)
      managers.push_back(fmt::format("{} {}", manager, count));
    std::vector<std::string> lists;
    if (!affected->objects.empty())
      lists.push_back(listSome(affected->objects, affected->objects.size(), affected->count));
    if (!managers.empty()) lists.push_back("by manager: " + join(managers, ", "));
    parts.push_back(countOf(affected->count, "object") + " affected" +
                    (lists.empty() ? "" : " (" + join(lists, "; ") + ")"));
  } else if (affected && finding.severity == Severity::Breaking && finding.impact == Impact::None) {
    parts.emplace_back("no object affected");
  }
  if (finding.accepted) parts.emplace_back("accepted");
  return join(parts, "; ");
}

std::string sinceText(const ObjectReport& object) {
  return object.blockedSince.empty() ? ""
                                     : fmt::format("{} since commit {}", lowercase(toString(object.state)),
                                                   object.blockedSince.substr(0, kShortCommit));
}

std::vector<Topic> topicsOf(const Report& audit) {
  constexpr std::array kConsequences = {
      std::pair(Rule::ConversionBroken, "A conversion webhook fails, or soon will, and objects depend on it"),
      std::pair(Rule::DeletedWithRelease, "Uninstalling a Helm release would delete the objects"),
      std::pair(Rule::StaleStoredVersion, "The upgrade that drops an old version will be refused"),
      std::pair(Rule::VersionInUse, "Clients will fail when a deprecated version is removed"),
      std::pair(Rule::StaleVersionReference, "Objects still refer to a version that is gone"),
      std::pair(Rule::ObjectInvalid, "Objects are invalid, and an edit or a migration may be refused"),
      std::pair(Rule::HiddenValues, "The next write erases values that the schema has dropped")};
  std::vector<Topic> topics;
  for (const auto& [rule, consequence] : kConsequences) {
    Topic topic{std::string(nameOf(rule)), consequence};
    for (const ObjectReport& crd : audit.objects) {
      topic.crds += contains(crd.findings, topic.rule, &Finding::rule) ? 1 : 0;
      for (const Finding& finding : crd.findings) {
        if (finding.rule == topic.rule) topic.findings.emplace_back(&crd, &finding);
      }
    }
    if (topic.crds > 0) topics.push_back(std::move(topic));
  }
  return topics;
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
