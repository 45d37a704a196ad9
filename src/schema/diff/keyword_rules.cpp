#include "schema/diff/keyword_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "core/text.h"
#include "schema/numbers.h"
#include "schema/validate/formats.h"
#include "schema/validate/node.h"

namespace crdsync::schema {
namespace {

/// Two schemas that differ in a rule's keyword or in its companion.
struct KeywordEdit {
  std::string_view keyword;
  std::string_view companion;
  const Json& beforeSchema;
  const Json& afterSchema;
  ServerVersion server;
  const Json& before = member(beforeSchema, keyword);
  const Json& after = member(afterSchema, keyword);

  [[nodiscard]] std::string description() const { return describeEdit(keyword, before, after); }
};

using MaybeDifference = std::optional<Difference>;

Risk riskIf(bool couldHarm) { return couldHarm ? Risk::ToObjects : Risk::None; }

std::set<std::string> textsOf(const Json& values) {
  std::set<std::string> texts;
  for (const Json& value : elementsOf(values)) texts.insert(toJsonText(value));
  return texts;
}

std::vector<std::string> onlyIn(const std::set<std::string>& these, const std::set<std::string>& notThose) {
  std::vector<std::string> texts;
  for (const std::string& text : these) {
    if (!notThose.contains(text)) texts.push_back(abbreviate(text, 60));
  }
  return texts;
}

MaybeDifference enumRule(const KeywordEdit& edit) {
  const auto before = textsOf(edit.before);
  const auto after = textsOf(edit.after);
  if (before == after) return std::nullopt;
  if (after.empty()) return Difference{Rule::EnumWidened, Risk::None, "enum removed"};
  const std::string gained = listSome(onlyIn(after, before), 4);
  if (before.empty()) return Difference{Rule::EnumAdded, Risk::ToObjects, "now limited to " + gained};
  const auto lost = onlyIn(before, after);
  if (lost.empty()) return Difference{Rule::EnumWidened, Risk::None, "now also allows " + gained};
  return Difference{Rule::EnumNarrowed, Risk::ToObjects, "no longer allows " + listSome(lost, 4)};
}

MaybeDifference limitRule(const KeywordEdit& edit) {
  const bool isUpper = edit.keyword.starts_with("max");
  const bool isSize = edit.companion.empty();
  // A pair that grows as the limit admits less.
  const auto strictness = [&](const Json& schema) {
    const double unlimited = isUpper ? HUGE_VAL : (isSize ? 0 : -HUGE_VAL);
    const auto limit = numberAt(schema, edit.keyword);
    return std::pair(limit.value_or(unlimited) * (isUpper ? -1 : 1),
                     limit && isTrueAt(schema, edit.companion));
  };
  const auto before = strictness(edit.beforeSchema);
  const auto after = strictness(edit.afterSchema);
  if (edit.before == edit.after && before == after) return std::nullopt;

  std::string message = edit.description();
  if (edit.before == edit.after) {
    message = fmt::format("{} {} is now {}", edit.keyword, quote(edit.after),
                          after.second ? "exclusive" : "inclusive");
  } else if (edit.before.is_number() && edit.after.is_number()) {
    message =
        fmt::format("{} {} from {} to {}", edit.keyword, edit.after < edit.before ? "lowered" : "raised",
                    quote(edit.before), quote(edit.after));
  }
  // For an integer, the server cuts the fraction off the limit: 2 is not below 2.5.
  const auto forIntegers = [](std::pair<double, bool> limit) {
    return std::pair(std::trunc(limit.first), limit.second);
  };
  const bool tightens = after > before || forIntegers(after) > forIntegers(before);
  return Difference{tightens ? Rule::LimitTightened : Rule::LimitRelaxed, riskIf(tightens), message};
}

MaybeDifference multipleOfRule(const KeywordEdit& edit) {
  const auto before = numberAt(edit.beforeSchema, edit.keyword);
  const auto after = numberAt(edit.afterSchema, edit.keyword);
  const bool divides = before && after && isExactInteger(*before) && isExactInteger(*after) && *after > 0 &&
                       std::fmod(*before, *after) == 0;
  return Difference{Rule::MultipleOfChanged, riskIf(after && !divides), edit.description()};
}

MaybeDifference patternRule(const KeywordEdit& edit) {
  return Difference{Rule::PatternChanged, riskIf(!asString(edit.after).empty()), edit.description()};
}

MaybeDifference formatRule(const KeywordEdit& edit) {
  const FormatCheck check = formatCheck(asString(edit.after), edit.server);
  const bool checksMore = (check != nullptr && check != formatCheck(asString(edit.before), edit.server)) ||
                          formatRange(asString(edit.after), edit.server);
  return Difference{Rule::FormatChanged, riskIf(checksMore), edit.description()};
}

MaybeDifference nullableRule(const KeywordEdit& edit) {
  if (edit.before == true)
    return Difference{Rule::NullableRemoved, Risk::ToObjects, "null is no longer allowed"};
  // A null that used to be dropped or defaulted now stays, but no stored object has one.
  return Difference{Rule::NullableAdded, Risk::None, "null is now allowed"};
}

MaybeDifference defaultRule(const KeywordEdit& edit) {
  return Difference{Rule::DefaultChanged, Risk::ToObjects, edit.description()};
}

MaybeDifference listTypeRule(const KeywordEdit& edit) {
  const auto typeOf = [](const Json& type) { return asString(type).empty() ? "atomic" : asString(type); };
  const std::string before = typeOf(edit.before);
  const std::string after = typeOf(edit.after);
  if (before != after) {
    // Items with distinct keys are distinct. An atomic list can have one owner only.
    return Difference{
        Rule::ListTypeChanged, riskIf(after != "set" || before != "map"),
        fmt::format("list type changed from {} to {}", abbreviate(before, 20), abbreviate(after, 20))};
  }
  const Json& keysBefore = member(edit.beforeSchema, edit.companion);
  const Json& keysAfter = member(edit.afterSchema, edit.companion);
  if (textsOf(keysBefore) == textsOf(keysAfter)) return std::nullopt;
  return Difference{Rule::ListKeysChanged, riskIf(!onlyIn(textsOf(keysBefore), textsOf(keysAfter)).empty()),
                    describeEdit("list keys", keysBefore, keysAfter)};
}

MaybeDifference mapTypeRule(const KeywordEdit& edit) {
  return Difference{Rule::MapTypeChanged, riskIf(edit.after == "atomic"),
                    describeEdit("map type", edit.before, edit.after)};
}

struct KeywordRule {
  std::string_view keyword;
  MaybeDifference (*compare)(const KeywordEdit&);
  std::string_view companion;  ///< A keyword that only qualifies the first.
};

constexpr auto kKeywordRules = std::to_array<KeywordRule>({
    {"enum", enumRule},
    {"minimum", limitRule, "exclusiveMinimum"},
    {"maximum", limitRule, "exclusiveMaximum"},
    {"minLength", limitRule},
    {"maxLength", limitRule},
    {"minItems", limitRule},
    {"maxItems", limitRule},
    {"minProperties", limitRule},
    {"maxProperties", limitRule},
    {"multipleOf", multipleOfRule},
    {"pattern", patternRule},
    {"format", formatRule},
    {"nullable", nullableRule},
    {"default", defaultRule},
    {"x-kubernetes-list-type", listTypeRule, "x-kubernetes-list-map-keys"},
    {"x-kubernetes-map-type", mapTypeRule},
});

}  // namespace

void compareKeywords(const Json& before, const Json& after, const FieldPath& path, ServerVersion server,
                     std::vector<Change>& changes) {
  const auto differs = [&](std::string_view key) {
    return !key.empty() && member(before, key) != member(after, key);
  };
  for (const KeywordRule& rule : kKeywordRules) {
    if (!differs(rule.keyword) && !differs(rule.companion)) continue;
    if (auto difference = rule.compare({rule.keyword, rule.companion, before, after, server})) {
      changes.push_back({std::move(*difference), path, rule.keyword});
    }
  }
}

bool hasKeywordRule(std::string_view keyword) {
  return !keyword.empty() && std::ranges::any_of(kKeywordRules, [&](const KeywordRule& rule) {
    return rule.keyword == keyword || rule.companion == keyword;
  });
}

}  // namespace crdsync::schema
