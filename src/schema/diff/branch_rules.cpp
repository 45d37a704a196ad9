#include "schema/diff/branch_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "schema/diff/schema_diff.h"
#include "schema/validate/node.h"

namespace crdsync::schema {
namespace {

using Branches = std::vector<Json>;

/// The branches, without those that only spell out x-kubernetes-int-or-string.
Branches branchesOf(const Json& schema, std::string_view keyword) {
  static const Json intOrString = Json::parse(R"([{"type": "integer"}, {"type": "string"}])");
  const Json& value = member(schema, keyword);
  Branches branches = value.is_object() ? Branches(1, value) : elementsOf(value);
  if (!isTrueAt(schema, "x-kubernetes-int-or-string")) return branches;
  if (keyword == "anyOf" && value == intOrString) return {};
  if (keyword == "allOf") std::erase(branches, Json{{"anyOf", intOrString}});
  return branches;
}

bool allOfWidens(const Branches& before, const Branches& after) {
  return std::ranges::all_of(after, [&](const Json& demanded) {
    return std::ranges::any_of(before, [&](const Json& met) { return implies(met, demanded); });
  });
}

bool anyOfWidens(const Branches& before, const Branches& after) {
  return std::ranges::all_of(before, [&](const Json& met) {
    return std::ranges::any_of(after, [&](const Json& offered) { return implies(met, offered); });
  });
}

// A wider branch can make a second one match, and a narrower one can leave none.
bool oneOfWidens(const Branches& /*before*/, const Branches& /*after*/) { return false; }

bool notWidens(const Branches& before, const Branches& after) {
  return implies(after.front(), before.front());
}

struct BranchRule {
  std::string_view keyword;
  Rule name;
  bool (*widens)(const Branches& before, const Branches& after);  ///< Neither is empty.
};

constexpr auto kBranchRules = std::to_array<BranchRule>({
    {"allOf", Rule::AllOfChanged, allOfWidens},
    {"anyOf", Rule::AnyOfChanged, anyOfWidens},
    {"oneOf", Rule::OneOfChanged, oneOfWidens},
    {"not", Rule::NotChanged, notWidens},
});

}  // namespace

void compareBranches(const Json& before, const Json& after, const FieldPath& path,
                     std::vector<Change>& changes) {
  for (const BranchRule& rule : kBranchRules) {
    const Branches old = branchesOf(before, rule.keyword);
    const Branches now = branchesOf(after, rule.keyword);
    // Each is compared with every other. Beyond that, the objects show whether the change is harmless.
    constexpr std::size_t kMostBranches = 200;
    const bool areFew = old.size() <= kMostBranches && now.size() <= kMostBranches;
    if (areFew ? std::ranges::is_permutation(old, now) : old == now) continue;
    const bool widens = now.empty() || (areFew && !old.empty() && rule.widens(old, now));
    const char* edit = old.empty() ? "added" : now.empty() ? "removed" : widens ? "widened" : "changed";
    changes.push_back(
        {{rule.name, widens ? Risk::None : Risk::ToObjects, fmt::format("\"{}\" {}", rule.keyword, edit)},
         path,
         rule.keyword});
  }
}

}  // namespace crdsync::schema
