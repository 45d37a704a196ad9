#include "schema/spec_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "schema/node.h"

namespace crdsync::schema {
namespace {

struct SettingEdit {
  std::string_view key;
  const Json& before;
  const Json& after;

  [[nodiscard]] std::string description() const { return describeEdit(key, before, after); }
};

struct SettingRule {
  std::string_view parent;  ///< Empty for a setting at the top.
  std::string_view key;
  Verdict (*compare)(const SettingEdit&);  ///< Null for what is compared elsewhere.
};

Verdict scopeRule(const SettingEdit& edit) {
  return {"scope-changed", Risk::Unevaluated, edit.description()};
}

Verdict identityRule(const SettingEdit& edit) {
  return {"names-changed", Risk::Unevaluated, edit.description()};
}

Verdict listKindRule(const SettingEdit& edit) {
  return {"names-changed", Risk::ToClients, edit.description()};
}

Verdict aliasRule(const SettingEdit& edit) { return {"aliases-changed", Risk::None, edit.description()}; }

Verdict strategyRule(const SettingEdit& edit) {
  return {"conversion-changed", Risk::Unevaluated, "conversion " + edit.description()};
}

// The settings are not quoted, since a URL may hold a token.
Verdict webhookRule(const SettingEdit& /*edit*/) {
  return {"webhook-changed", Risk::None, "conversion webhook settings changed"};
}

Verdict servedRule(const SettingEdit& edit) {
  if (edit.after == true) return {"version-served", Risk::None, "version now served"};
  return {"version-unserved", Risk::ToClients, "version no longer served"};
}

Verdict deprecatedRule(const SettingEdit& edit) {
  return {"deprecation-changed", Risk::None,
          edit.after == true ? "version deprecated" : "version no longer deprecated"};
}

Verdict warningRule(const SettingEdit& /*edit*/) {
  return {"deprecation-changed", Risk::None, "deprecation warning changed"};
}

Verdict columnsRule(const SettingEdit& /*edit*/) {
  return {"printer-columns-changed", Risk::None, "printer columns changed"};
}

Verdict selectableRule(const SettingEdit& edit) {
  const bool keepsAll = std::ranges::all_of(elementsOf(edit.before), [&](const Json& field) {
    return std::ranges::count(elementsOf(edit.after), field) > 0;
  });
  return {"selectable-fields-changed", keepsAll ? Risk::None : Risk::ToClients,
          keepsAll ? "selectable fields changed" : "a field is no longer selectable"};
}

Verdict subresourceRule(const SettingEdit& edit) {
  // With scale, the server checks the values at its paths. With status, it ignores status in ordinary writes.
  const bool checksValues = edit.key == "scale" && !edit.after.is_null();
  const char* verb = edit.before.is_null() ? "added" : edit.after.is_null() ? "removed" : "changed";
  return {"subresources-changed", checksValues ? Risk::Unevaluated : Risk::ToClients,
          fmt::format("{} subresource {}", edit.key, verb)};
}

constexpr auto kSpecRules = std::to_array<SettingRule>({
    {"", "versions", nullptr},
    {"", "preserveUnknownFields", nullptr},
    {"", "scope", scopeRule},
    {"", "group", identityRule},
    {"names", "kind", identityRule},
    {"names", "plural", identityRule},
    {"names", "listKind", listKindRule},
    {"names", "singular", aliasRule},
    {"names", "shortNames", aliasRule},
    {"names", "categories", aliasRule},
    {"conversion", "strategy", strategyRule},
    {"conversion", "webhook", webhookRule},
});

constexpr auto kVersionRules = std::to_array<SettingRule>({
    {"", "storage", nullptr},
    {"schema", "openAPIV3Schema", nullptr},
    {"", "served", servedRule},
    {"", "deprecated", deprecatedRule},
    {"", "deprecationWarning", warningRule},
    {"", "additionalPrinterColumns", columnsRule},
    {"", "selectableFields", selectableRule},
    {"subresources", "status", subresourceRule},
    {"subresources", "scale", subresourceRule},
});

void compareSettings(std::span<const SettingRule> rules, std::string_view parent, const Json& before,
                     const Json& after, std::vector<Verdict>& verdicts) {
  forEachChangedKey(before, after, [&](const std::string& key) {
    const SettingEdit edit{key, member(before, key), member(after, key)};
    const auto rule = std::ranges::find_if(rules, [&](const SettingRule& candidate) {
      return candidate.parent == parent && candidate.key == key;
    });
    if (rule != rules.end()) {
      if (rule->compare != nullptr) verdicts.push_back(rule->compare(edit));
    } else if (parent.empty() && !key.empty() && std::ranges::count(rules, key, &SettingRule::parent) > 0) {
      compareSettings(rules, key, edit.before, edit.after, verdicts);
    } else {
      verdicts.push_back(unknownChange(key));
    }
  });
}

}  // namespace

std::vector<Verdict> compareSpecSettings(const Json& before, const Json& after) {
  std::vector<Verdict> verdicts;
  compareSettings(kSpecRules, "", before, after, verdicts);
  return verdicts;
}

std::vector<Verdict> compareVersionSettings(const Json& before, const Json& after) {
  std::vector<Verdict> verdicts;
  compareSettings(kVersionRules, "", before, after, verdicts);
  return verdicts;
}

}  // namespace crdsync::schema
