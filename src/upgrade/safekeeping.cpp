#include "upgrade/safekeeping.h"

#include <algorithm>
#include <set>

#include "core/text.h"

namespace crdsync::upgrade {
namespace {

constexpr std::size_t kNamedAccepts = 5;

bool isLetGo(const Finding& finding) { return finding.accepted && finding.impact != Impact::None; }

std::string reasonOf(const safety::Assessment& assessment) {
  std::set<std::string> keys;
  for (const Finding& finding : assessment.findings) {
    if (isLetGo(finding)) keys.insert(finding.acceptKey());
  }
  return keys.empty() ? "a version is served before its conversion webhook is tried"
                      : "accepted " + listSome({keys.begin(), keys.end()}, kNamedAccepts);
}

/// Nobody knows what a webhook that was not tried will lose.
bool risksEverything(const safety::Assessment& assessment) {
  return contains(assessment.findings, nameOf(Rule::ConversionUntried), &Finding::rule);
}

}  // namespace

bool letsGo(const safety::Assessment& assessment) {
  return std::ranges::any_of(assessment.findings, isLetGo);
}

Safekeeping::Safekeeping(const Context& context, const backup::Keeper& keeper, const std::string& name,
                         const Json& liveCrd, Before before)
    : keeper_(keeper),
      crdMetadata_({{"metadata",
                     {{"name", at(liveCrd, "metadata", "name")}, {"uid", at(liveCrd, "metadata", "uid")}}}}),
      recorder_(context, keeper, name, liveCrd, {.tentative = before == Before::CrdWrite}) {}

void Safekeeping::saveListed(safety::Assessor& assessor, const safety::Assessment& assessment) {
  recorder_.setReason(reasonOf(assessment));
  const bool whole = risksEverything(assessment);
  const auto goesWithout = [](const Finding& finding) {
    return finding.accepted && hasRule(finding, Rule::NoBackup);
  };
  if (std::ranges::any_of(assessment.findings, goesWithout))
    keeper_.announceUnsaved(crdMetadata_, reasonOf(assessment) + "; what can't be listed has no backup");
  try {
    assessor.listStakes([&](Json object, safety::Stakes stakes) {
      stakes.whole |= whole;
      recorder_.add({std::move(object), std::move(stakes)});
    });
  } catch (const RemoteError& error) {
    throw backup::Failure(error);
  }
  recorder_.seal();
}

void Safekeeping::saveWritten(std::vector<backup::Entry> entries, const safety::Assessment& assessment) {
  recorder_.setReason(reasonOf(assessment));
  const bool whole = risksEverything(assessment);
  for (backup::Entry& entry : entries) {
    entry.stakes.whole |= whole;
    recorder_.add(entry);
  }
  recorder_.seal();
}

void saveAtRisk(const Context& context, Safekeeping safekeeping, const Json& live, const Json& proposed,
                safety::Terms terms) {
  safety::Assessor assessor(context, live, proposed, std::move(terms));
  assessor.examineAll();
  const safety::Assessment assessment = assessor.conclude();
  safekeeping.saveListed(assessor, assessment);
}

}  // namespace crdsync::upgrade
