#include "schema/diff/spec_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "schema/validate/node.h"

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
  Difference (*compare)(const SettingEdit&);  ///< Null for what is compared elsewhere.
};

Difference scopeRule(const SettingEdit& edit) {
  return {Rule::ScopeChanged, Risk::ToClients, edit.description()};
}

Difference identityRule(const SettingEdit& edit) {
  return {Rule::NamesChanged, Risk::ToClients, edit.description()};
}

Difference aliasRule(const SettingEdit& edit) {
  return {Rule::AliasesChanged, Risk::None, edit.description()};
}

Difference strategyRule(const SettingEdit& edit) {
  return {Rule::ConversionChanged, Risk::ToConversion, "conversion " + edit.description()};
}

// The settings are not quoted, since a URL may hold a token.
Difference webhookRule(const SettingEdit& /*edit*/) {
  return {Rule::WebhookChanged, Risk::None, "conversion webhook settings changed"};
}

Difference servedRule(const SettingEdit& edit) {
  if (edit.after == true) return {Rule::VersionServed, Risk::None, "version now served"};
  return {Rule::VersionUnserved, Risk::ToClients, "version no longer served"};
}

Difference deprecatedRule(const SettingEdit& edit) {
  return {Rule::DeprecationChanged, Risk::None,
          edit.after == true ? "version deprecated" : "version no longer deprecated"};
}

Difference warningRule(const SettingEdit& /*edit*/) {
  return {Rule::DeprecationChanged, Risk::None, "deprecation warning changed"};
}

Difference columnsRule(const SettingEdit& /*edit*/) {
  return {Rule::PrinterColumnsChanged, Risk::None, "printer columns changed"};
}

Difference selectableRule(const SettingEdit& edit) {
  const bool keepsAll = std::ranges::all_of(elementsOf(edit.before), [&](const Json& field) {
    return std::ranges::count(elementsOf(edit.after), field) > 0;
  });
  return {Rule::SelectableFieldsChanged, keepsAll ? Risk::None : Risk::ToClients,
          keepsAll ? "selectable fields changed" : "a field is no longer selectable"};
}

Difference statusRule(const SettingEdit& edit) {
  return {Rule::SubresourcesChanged, Risk::ToClients,
          edit.before.is_null() ? "status subresource added; ordinary writes no longer change the status"
                                : "status subresource removed; writes to it fail"};
}

constexpr auto kSpecRules = std::to_array<SettingRule>({
    {"", "versions", nullptr},
    {"", "preserveUnknownFields", nullptr},
    {"", "scope", scopeRule},
    {"", "group", identityRule},
    {"names", "kind", identityRule},
    {"names", "plural", identityRule},
    {"names", "listKind", identityRule},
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
    {"subresources", "status", statusRule},
    {"subresources", "scale", nullptr},
});

void compareSettings(std::span<const SettingRule> rules, std::string_view parent, const Json& before,
                     const Json& after, std::vector<Difference>& differences) {
  forEachChangedKey(before, after, [&](const std::string& key) {
    const SettingEdit edit{key, member(before, key), member(after, key)};
    const auto rule = std::ranges::find_if(rules, [&](const SettingRule& candidate) {
      return candidate.parent == parent && candidate.key == key;
    });
    if (rule != rules.end()) {
      if (rule->compare != nullptr) differences.push_back(rule->compare(edit));
    } else if (parent.empty() && !key.empty() && std::ranges::count(rules, key, &SettingRule::parent) > 0) {
      compareSettings(rules, key, edit.before, edit.after, differences);
    } else {
      differences.push_back(unknownChange(key));
    }
  });
}

}  // namespace

std::vector<Difference> compareSpecSettings(const Json& before, const Json& after) {
  std::vector<Difference> differences;
  compareSettings(kSpecRules, "", before, after, differences);
  return differences;
}

std::vector<Difference> compareVersionSettings(const Json& before, const Json& after) {
  std::vector<Difference> differences;
  compareSettings(kVersionRules, "", before, after, differences);
  return differences;
}

}  // namespace crdsync::schema
