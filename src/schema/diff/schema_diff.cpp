#include "schema/diff/schema_diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include "core/text.h"
#include "schema/diff/branch_rules.h"
#include "schema/diff/cel_rules.h"
#include "schema/diff/keyword_rules.h"
#include "schema/diff/place.h"
#include "schema/validate/ratcheting.h"

namespace crdsync::schema {
namespace {

constexpr std::string_view kEmbeddedKeyword = "x-kubernetes-embedded-resource";
constexpr auto kDocumentationKeywords =
    std::to_array<std::string_view>({"description", "title", "example", "externalDocs"});
constexpr auto kStructureKeywords = std::to_array<std::string_view>(
    {"type", "properties", "additionalProperties", "items", "required", "allOf", "anyOf", "oneOf", "not",
     "x-kubernetes-int-or-string", "x-kubernetes-preserve-unknown-fields", kEmbeddedKeyword, kCelKeyword});

class SchemaDiff {
 public:
  void compare(const Place& before, const Place& after, const FieldPath& path) {
    const bool readsOtherVersion = path.isRoot() && !reshaped.empty() && after.schema().contains(kCelKeyword);
    if (!readsOtherVersion && before.behavesLike(after)) return;
    const std::size_t first = changes.size();
    const auto firstReshaped = std::ssize(reshaped);
    const std::size_t ungovernedBefore = ungovernedFields;
    const bool overlaps = compareAllButCel(before, after, path);
    for (std::size_t index = first; index < changes.size(); ++index) {
      if (changes[index].path == path) noteEffectOnCel(changes[index], before.schema(), after.schema());
    }
    if (overlaps && ungovernedFields > ungovernedBefore && !path.isRoot() && judgesAsAWhole(after.schema()))
      add(Rule::ValidationFailed, true, kRatchetingEnds, path, kUnforgiven);
    if (!overlaps) {
      changes.back().celRules = celRulesWithin(after.schema());
    } else if (before.schema().contains(kCelKeyword) || after.schema().contains(kCelKeyword)) {
      std::vector<FieldPath> within(reshaped.begin() + (path.isRoot() ? 0 : firstReshaped), reshaped.end());
      // Ratcheting forgives no rule above a key that no schema governs, whatever the rule reads.
      if (ungovernedFields > ungovernedBefore) within.push_back(path);
      if (auto change = compareCelRules(before.schema(), after.schema(), path, within))
        changes.push_back(std::move(*change));
    }
  }

  static bool couldBreak(const Place& before, const Place& after) {
    // The newest server checks the most.
    SchemaDiff diff{.server = {std::numeric_limits<int>::max()}};
    diff.compare(before, after, {});
    return std::ranges::any_of(diff.changes,
                               [](const Change& change) { return change.difference.risk != Risk::None; });
  }

  void add(Rule rule, bool couldHarm, std::string message, std::optional<FieldPath> path,
           std::string_view cause = kPruned) {
    changes.push_back(
        {{rule, couldHarm ? Risk::ToObjects : Risk::None, std::move(message)}, std::move(path), cause});
  }

  ServerVersion server;
  std::vector<Change> changes;
  std::vector<FieldPath> reshaped;   ///< Where a CEL rule would see a value otherwise than before.
  std::size_t ungovernedFields = 0;  ///< Those that go, while their values stay as unknown fields.
  std::size_t descriptionEdits = 0;

 private:
  /// False if no old value has the new type.
  bool compareAllButCel(const Place& before, const Place& after, const FieldPath& path) {
    const Types typesBefore = Types::admittedBy(before.schema());
    const Types typesAfter = Types::admittedBy(after.schema());
    if (typesBefore != typesAfter) {
      add(Rule::TypeChanged, !typesAfter.includes(typesBefore),
          fmt::format("type changed from {} to {}", typesBefore.name(), typesAfter.name()), path, "type");
      if (!typesBefore.overlaps(typesAfter)) return false;  // No old value gets as far as the other keywords.
    }
    compareKeywords(before.schema(), after.schema(), path, server, changes);
    compareBranches(before.schema(), after.schema(), path, changes);
    compareRemainingKeywords(before.schema(), after.schema(), path);
    if (typesBefore.admitsObjects() && typesAfter.admitsObjects()) {
      compareEmbedding(before, after, path);
      compareRequired(before.schema(), after.schema(), path);
      compareFields(before, after, path);
      compareOtherKeys(before, after, path);
    }
    if (typesBefore.admitsArrays() && typesAfter.admitsArrays() &&
        (before.schema().contains("items") || after.schema().contains("items"))) {
      compare(before.items(), after.items(), path / FieldPath::Any::Item);
    }
    return true;
  }

  void noteEffectOnCel(Change& change, const Json& before, const Json& after) {
    switch (change.difference.rule) {
      case Rule::DefaultChanged:
      case Rule::AllOfChanged:
        // A default brings values to the rules below it, and allOf may have rules of its own.
        if (change.difference.risk != Risk::None) change.celRules = celRulesWithin(after);
        if (change.difference.rule == Rule::AllOfChanged) return;
        break;
      case Rule::FormatChanged:
        if (!changesCelType(stringAt(before, "format")) && !changesCelType(stringAt(after, "format"))) return;
        break;
      case Rule::TypeChanged:
        // No rule runs below a value that has no type.
        if (Types::admittedBy(before).isAny()) change.celRules = celRulesWithin(after);
        break;
      case Rule::NullableRemoved:
      case Rule::ListTypeChanged:
      case Rule::ListKeysChanged:
      case Rule::EmbeddedResourceChanged:
      case Rule::UnknownFieldsPruned:
      case Rule::UnknownFieldsPreserved:
        break;
      default:
        return;
    }
    reshaped.push_back(*change.path);
  }

  void compareRemainingKeywords(const Json& before, const Json& after, const FieldPath& path) {
    bool isRedescribed = false;
    forEachChangedKey(before, after, [&](const std::string& keyword) {
      if (std::ranges::count(kDocumentationKeywords, keyword) > 0) {
        isRedescribed = true;
      } else if (std::ranges::count(kStructureKeywords, keyword) == 0 && !hasKeywordRule(keyword)) {
        changes.push_back({unknownChange(keyword), path});
      }
    });
    if (isRedescribed) ++descriptionEdits;
  }

  void compareEmbedding(const Place& before, const Place& after, const FieldPath& path) {
    if (before.isResource() == after.isResource()) return;
    const bool keepsResourceFields = after.keepsUnknown() && !after.isMap();
    add(Rule::EmbeddedResourceChanged, after.isResource() || !keepsResourceFields,
        after.isResource() ? "now an embedded resource" : "no longer an embedded resource", path,
        kEmbeddedKeyword);
  }

  void compareRequired(const Json& before, const Json& after, const FieldPath& path) {
    const auto requiredBy = [](const Json& schema) {
      std::set<std::string> keys;
      for (const Json& key : elementsOf(member(schema, "required"))) keys.insert(asString(key));
      return keys;
    };
    const auto old = requiredBy(before);
    const auto now = requiredBy(after);
    for (const std::string& key : now) {
      if (old.contains(key)) continue;
      const bool hasDefault = !at(after, "properties", key, "default").is_null();
      add(Rule::RequiredAdded, !hasDefault, hasDefault ? "now required, with a default" : "now required",
          path / key, "required");
    }
    for (const std::string& key : old) {
      if (!now.contains(key)) add(Rule::RequiredRemoved, false, "no longer required", path / key);
    }
  }

  void compareFields(const Place& before, const Place& after, const FieldPath& path) {
    for (const auto& [key, schema] : before.properties()) {
      if (after.properties().contains(key)) {
        compare(*before.field(key), *after.field(key), path / key);
      } else {
        if (after.field(key) && !member(after.schema(), "additionalProperties").is_object())
          ++ungovernedFields;
        addRemoval("field removed", *before.field(key), after.field(key), path / key);
      }
    }
    for (const auto& [key, schema] : after.properties()) {
      if (!before.properties().contains(key)) {
        addAddition("field added", before.field(key), *after.field(key), path / key);
      }
    }
  }

  /// The keys that neither schema declares.
  void compareOtherKeys(const Place& before, const Place& after, const FieldPath& path) {
    const std::optional<Place> old = before.otherKeys();
    const std::optional<Place> now = after.otherKeys();
    const FieldPath valuesPath = path / FieldPath::Any::Key;
    const auto typesValues = [](const Place& map) {
      return member(map.schema(), "additionalProperties").is_object();
    };
    if (now && typesValues(before) && !typesValues(after)) ++ungovernedFields;
    if (before.isMap() && after.isMap() && old && now) {
      compare(*old, *now, valuesPath);
    } else if (before.isMap() && old) {
      addRemoval("map values removed", *old, now, valuesPath);
    } else if (after.isMap() && now) {
      addAddition("map values added", old, *now, valuesPath);
    } else if (old && !now) {
      add(Rule::UnknownFieldsPruned, true, "unknown fields are no longer preserved", path);
    } else if (!old && now) {
      add(Rule::UnknownFieldsPreserved, false, "unknown fields are now preserved", path);
    } else if (before.isMap() != after.isMap()) {
      add(Rule::UnknownFieldsPruned, false,
          after.isMap() ? "unknown fields are now refused" : "unknown fields are now pruned", path);
    }
  }

  /// `heir` is what takes the value in the field's absence, if anything does.
  void addRemoval(const std::string& what, const Place& field, const std::optional<Place>& heir,
                  FieldPath path) {
    const bool couldHarm = !heir || couldBreak(field, *heir);
    const char* outcome = !heir       ? ""
                          : couldHarm ? "; its value is now validated by the parent field's schema"
                                      : "; its value is kept";
    reshaped.push_back(path);
    add(Rule::FieldRemoved, couldHarm, what + outcome, std::move(path));
    if (heir && couldHarm) changes.back().celRules = celRulesWithin(heir->schema());
  }

  /// `predecessor` is what took the value before the field was declared, if anything did.
  void addAddition(const std::string& what, const std::optional<Place>& predecessor, const Place& field,
                   FieldPath path) {
    if (predecessor || field.schema().contains("default")) reshaped.push_back(path);
    if (predecessor && couldBreak(*predecessor, field)) {
      add(Rule::FieldAdded, true, what + " where other values were allowed", std::move(path));
    } else if (!predecessor && field.defaultCouldFail()) {
      add(Rule::FieldAdded, true, what + " with a default that validation may refuse", std::move(path));
    } else {
      return add(Rule::FieldAdded, false, what, std::move(path));
    }
    changes.back().celRules = celRulesWithin(field.schema());
  }
};

}  // namespace

std::vector<Change> diffSchemas(const Version& before, const Version& after) {
  SchemaDiff diff{.server = after.server};
  Unknown unknownBefore = before.unknownFields;
  if (unknownBefore != after.unknownFields) {
    // Said once for the root, and not again for each object below it.
    const bool prunes = after.unknownFields == Unknown::Pruned;
    diff.add(prunes ? Rule::UnknownFieldsPruned : Rule::UnknownFieldsPreserved, prunes,
             prunes ? "preserveUnknownFields turned off" : "preserveUnknownFields turned on", FieldPath());
    if (prunes) diff.changes.back().celRules = celRulesWithin(after.schema());
    unknownBefore = after.unknownFields;
  }
  if (before.name != after.name) diff.reshaped.push_back({"apiVersion"});
  diff.compare(Place::root(before.schema(), unknownBefore), Place::root(after.schema(), after.unknownFields),
               {});
  if (diff.descriptionEdits > 0) {
    diff.add(Rule::DescriptionChanged, false, countOf(diff.descriptionEdits, "description") + " changed",
             std::nullopt);
  }
  return std::move(diff.changes);
}

bool implies(const Json& branch, const Json& otherBranch) {
  return !SchemaDiff::couldBreak(Place::branch(branch), Place::branch(otherBranch));
}

}  // namespace crdsync::schema
