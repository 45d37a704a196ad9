#include "schema/diff/cel_rules.h"

#include <algorithm>
#include <utility>

#include "cel/reads.h"
#include "core/text.h"
#include "schema/validate/cel_expression.h"

namespace crdsync::schema {
namespace {

/// Each expression, and whether its oldSelf is optional.
std::set<std::pair<std::string, bool>> identitiesOf(const Json& rules) {
  std::set<std::pair<std::string, bool>> identities;
  for (const Json& rule : elementsOf(rules))
    identities.emplace(expressionOf(rule), isTrueAt(rule, "optionalOldSelf"));
  return identities;
}

/// `read` starts `depth` steps down the way to `changed`.
bool reaches(const cel::Read& read, std::size_t depth, const FieldPath& changed) {
  const std::size_t stepsBelow = changed.steps().size() - depth;
  for (std::size_t index = 0; index < std::min(stepsBelow, read.fields.size()); ++index) {
    const auto* key = std::get_if<std::string>(&changed.steps()[depth + index]);
    if (key != nullptr && *key != read.fields[index]) return false;
  }
  return !read.onlyPresence || stepsBelow <= read.fields.size();
}

bool readsAny(const std::string& expression, const FieldPath& path, const std::vector<FieldPath>& reshaped) {
  return !reshaped.empty() && std::ranges::any_of(cel::readsOf(expression), [&](const cel::Read& read) {
    return std::ranges::any_of(
        reshaped, [&](const FieldPath& changed) { return reaches(read, path.steps().size(), changed); });
  });
}

void collectCelRules(const Json& schema, std::set<std::string>& expressions) {
  if (!schema.is_object()) return;
  for (const Json& rule : elementsOf(member(schema, kCelKeyword))) expressions.insert(expressionOf(rule));
  for (const auto& [key, field] : membersOf(member(schema, "properties")))
    collectCelRules(field, expressions);
  for (const Json& branch : elementsOf(member(schema, "allOf"))) collectCelRules(branch, expressions);
  collectCelRules(member(schema, "items"), expressions);
  collectCelRules(member(schema, "additionalProperties"), expressions);
}

}  // namespace

std::optional<Change> compareCelRules(const Json& before, const Json& after, const FieldPath& path,
                                      const std::vector<FieldPath>& reshaped) {
  const Json& oldRules = member(before, kCelKeyword);
  const Json& newRules = member(after, kCelKeyword);
  const auto old = identitiesOf(oldRules);
  const auto now = identitiesOf(newRules);
  std::size_t added = 0;
  std::set<std::string> atRisk;
  for (const auto& rule : now) {
    added += old.contains(rule) ? 0 : 1;
    if (!old.contains(rule) || readsAny(rule.first, path, reshaped)) atRisk.insert(rule.first);
  }
  const std::size_t removed = old.size() + added - now.size();

  Difference difference{Rule::CelRuleChanged, Risk::ToObjects};
  if (added > 0) {
    difference.message = countOf(added, "CEL rule") + (removed > 0 ? " added or changed" : " added");
  } else if (!atRisk.empty()) {
    difference.message = "other changes may alter the outcome of " + countOf(atRisk.size(), "CEL rule");
  } else if (removed > 0) {
    difference = {Rule::CelRuleRemoved, Risk::None, countOf(removed, "CEL rule") + " removed"};
  } else if (!std::ranges::is_permutation(elementsOf(oldRules), elementsOf(newRules))) {
    difference = {Rule::CelMessageChanged, Risk::None, "the error that a CEL rule reports changed"};
  } else {
    return std::nullopt;
  }
  return Change{std::move(difference), path, kCelKeyword, std::move(atRisk)};
}

std::set<std::string> celRulesWithin(const Json& schema) {
  std::set<std::string> expressions;
  collectCelRules(schema, expressions);
  return expressions;
}

bool changesCelType(const std::string& format) {
  return format == "byte" || format == "duration" || format == "date" || format == "date-time";
}

}  // namespace crdsync::schema
