#pragma once

#include <string_view>

#include "crdsync/finding.h"

namespace crdsync {

/// What kind of thing a finding says. docs/rules.md describes each.
enum class Rule {
  AliasesChanged,
  AllOfChanged,
  AnyOfChanged,
  CelMessageChanged,
  CelRuleChanged,
  CelRuleRemoved,
  ConversionBroken,
  ConversionChanged,
  ConversionUntried,
  CrdRemoved,
  DefaultChanged,
  DeletedWithRelease,
  DeprecationChanged,
  DescriptionChanged,
  Downgrade,
  EmbeddedResourceChanged,
  EnumAdded,
  EnumNarrowed,
  EnumWidened,
  FieldAdded,
  FieldRemoved,
  FormatChanged,
  HiddenValues,
  LimitRelaxed,
  LimitTightened,
  ListKeysChanged,
  ListTypeChanged,
  LostInConversion,
  MapTypeChanged,
  MultipleOfChanged,
  NamesChanged,
  NoBackup,
  NotChanged,
  NoVersionServed,
  NullableAdded,
  NullableRemoved,
  ObjectInvalid,
  OneOfChanged,
  PatternChanged,
  PrinterColumnsChanged,
  RequiredAdded,
  RequiredRemoved,
  ScopeChanged,
  SelectableFieldsChanged,
  StaleStoredVersion,
  StaleVersionReference,
  StorageVersionChanged,
  SubresourcesChanged,
  TypeChanged,
  UnknownChange,
  UnknownFieldsPreserved,
  UnknownFieldsPruned,
  UnusedSchemaChanged,
  ValidationFailed,
  ValueDropped,
  VersionAdded,
  VersionInUse,
  VersionRemoved,
  VersionServed,
  VersionUnserved,
  WebhookChanged,
};

/// As reports and --accept spell it.
std::string_view nameOf(Rule rule);

inline bool hasRule(const Finding& finding, Rule rule) { return finding.rule == nameOf(rule); }

}  // namespace crdsync
