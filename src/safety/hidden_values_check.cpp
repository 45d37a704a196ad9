#include "safety/hidden_values_check.h"

#include <algorithm>

#include "core/encoding.h"
#include "safety/authorship.h"
#include "schema/diff/schema_diff.h"
#include "schema/edit/schema_edits.h"

namespace crdsync::safety {
namespace {

Json typesOf(const Json& schema) {
  if (!schema.is_object()) return nullptr;
  Json types = {{"", schema::Types::admittedBy(schema).name()},
                {"[]", typesOf(member(schema, "items"))},
                {"*", typesOf(member(schema, "additionalProperties"))}};
  for (const auto& [key, field] : membersOf(member(schema, "properties"))) types["." + key] = typesOf(field);
  return types;
}

}  // namespace

std::string hashOfTypes(const Json& schema) {
  constexpr std::size_t kDigits = 8;
  return sha256Hex(toJsonText(typesOf(schema))).substr(0, kDigits);
}

HiddenValuesCheck::HiddenValuesCheck(const schema::Crd& live, const schema::Crd& proposed,
                                     const UpgradeNotes& notes, bool canReveal)
    : canReveal_(canReveal) {
  // A CRD that has never changed has never removed a field.
  if (at(live.json(), "metadata", "generation") <= 1) return;
  for (const schema::Version& old : live.versions) {
    for (const schema::Version& now : proposed.versions) {
      // Without a webhook, a version keeps the fields of the others on its way to the manifest.
      const schema::Version* earlier = live.find(now.name);
      const bool lendsFields = !proposed.convertsByWebhook &&
                               (earlier == nullptr || (now.storage && proposed.find(old.name) == nullptr));
      if (live.mayHaveStored(old) && (now.name == old.name || lendsFields))
        addFieldsOf(old, now, live, notes);
    }
  }
  std::erase_if(fields_, [&](const NewField& field) { return !canReveal && !field.hasOtherTypes; });
  schema::Patterns patterns;
  for (const NewField& field : fields_) {
    if (!field.listedIn.empty()) schemas_.try_emplace(field.listedIn, *live.find(field.listedIn), patterns);
  }
}

void HiddenValuesCheck::addFieldsOf(const schema::Version& gaining, const schema::Version& other,
                                    const schema::Crd& live, const UpgradeNotes& notes) {
  for (const schema::Change& change : diffSchemas(gaining, other)) {
    if (change.difference.rule != Rule::FieldAdded) continue;
    const FieldPath& path = *change.path;
    const Json& parent = schema::schemaAt(gaining.schema(), path.parent());
    const Json& schema = schema::schemaAt(other.schema(), path);
    const bool isResource = path.parent().isRoot() || isTrueAt(parent, "x-kubernetes-embedded-resource");
    const bool wasNeverPruned =
        isTrueAt(parent, "x-kubernetes-preserve-unknown-fields") || parent.contains("additionalProperties") ||
        (isResource && schema::isResourceField(path.lastKey())) || path.isWithin({"metadata"});
    if (wasNeverPruned || schema::admitsAnything(schema)) continue;
    const auto dropped = notes.dropped.find(path.text());
    const bool wasDropped = dropped != notes.dropped.end();
    const bool isElsewhere = std::ranges::any_of(live.versions, [&](const schema::Version& version) {
      return !schema::schemaAt(version.schema(), path).is_null();
    });
    fields_.push_back({gaining.name, gaining.served ? gaining.name : live.readableVersion(), path, wasDropped,
                       wasDropped && dropped->second != hashOfTypes(schema), isElsewhere});
  }
}

std::vector<std::string> HiddenValuesCheck::versionsToList() const {
  std::vector<std::string> versions(schemas_.size());
  std::ranges::transform(schemas_, versions.begin(), [](const auto& entry) { return entry.first; });
  return versions;
}

void HiddenValuesCheck::examine(const std::string& version, const Subject& subject) {
  const Json& object = subject.object;
  for (NewField& field : fields_) {
    if (field.listedIn != version) continue;
    for (const FieldPath& parent : locationsIn(object, field.path.parent())) {
      // Any key of a map may be hidden, and managedFields name each.
      const bool isMap = field.path.lastKey().empty();
      const Claim claim =
          isMap ? Claim::AsAWhole
                : strongestClaim(object, schemas_.at(version).root(), parent / field.path.steps().back());
      field.suspect |= field.wasDropped || claim != Claim::None;
      if ((claim == Claim::Exact && !field.isElsewhere) || field.hasOtherTypes) field.claimedBy.add(subject);
    }
  }
}

std::set<FieldPath> HiddenValuesCheck::suspects() const {
  std::set<FieldPath> paths;
  for (const NewField& field : fields_) {
    if (field.suspect) paths.insert(field.path);
  }
  return paths;
}

std::set<std::string> HiddenValuesCheck::unservedSuspects() const {
  std::set<std::string> versions;
  for (const NewField& field : fields_) {
    if (field.suspect && field.listedIn != field.version) versions.insert(field.version);
  }
  return versions;
}

void HiddenValuesCheck::addFindings(std::vector<Finding>& findings, const std::string& whyUnlistable) const {
  const std::string rule(nameOf(Rule::HiddenValues));
  for (const NewField& field : fields_) {
    if (!whyUnlistable.empty() && (field.wasDropped ? field.hasOtherTypes : !field.claimedBy.empty())) {
      findings.push_back(
          {rule, Severity::Breaking, field.version, field.path.text(),
           "objects may still store values of another type; could not list the objects: " + whyUnlistable,
           Impact::Unlistable});
    } else if (!field.claimedBy.empty() && !canReveal_) {
      findings.push_back({rule, Severity::Breaking, field.version, field.path.text(),
                          "objects may still store values of another type", Impact::Harmful,
                          field.claimedBy.summary()});
    } else if (!field.claimedBy.empty()) {
      findings.push_back({rule, Severity::Note, field.version, field.path.text(),
                          "objects may still store a value from an earlier revision of the CRD; such values "
                          "are checked when the change is applied",
                          Impact::Advisory, field.claimedBy.summary()});
    }
  }
  if (!whyUnlistable.empty() && !fields_.empty()) {
    findings.push_back(
        {rule, Severity::Note, "", "",
         "not examined whether objects still store old values in the new fields: " + whyUnlistable,
         Impact::Advisory});
  }
}

}  // namespace crdsync::safety
