#include "safety/hidden_values_check.h"

#include <algorithm>

#include "core/encoding.h"
#include "safety/authorship.h"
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
                                     const schema::CrdDiff& diff, const UpgradeNotes& notes) {
  // A CRD that has never changed has never removed a field.
  if (at(live.json(), "metadata", "generation") <= 1) return;
  schema::Patterns patterns;
  for (const schema::VersionChange& added : diff.changes) {
    const schema::Version* old = live.find(added.version);
    if (added.change.difference.rule != Rule::FieldAdded || added.latent || old == nullptr ||
        !live.mayHaveStored(*old))
      continue;
    const FieldPath& path = *added.change.path;
    const Json& schema = schema::schemaAt(proposed.find(added.version)->schema(), path);
    if (schema::admitsAnything(schema) ||
        isTrueAt(schema::schemaAt(old->schema(), path.parent()), "x-kubernetes-preserve-unknown-fields"))
      continue;
    const std::string listedIn = old->served ? old->name : live.readableVersion();
    const auto dropped = notes.dropped.find(path.text());
    const bool wasDropped = dropped != notes.dropped.end();
    fields_.push_back(
        {added.version, listedIn, path, wasDropped, wasDropped && dropped->second != hashOfTypes(schema)});
    if (!listedIn.empty()) schemas_.try_emplace(listedIn, *live.find(listedIn), patterns);
  }
}

std::vector<std::string> HiddenValuesCheck::versionsToList() const {
  std::vector<std::string> versions(schemas_.size());
  std::ranges::transform(schemas_, versions.begin(), [](const auto& entry) { return entry.first; });
  return versions;
}

void HiddenValuesCheck::examine(const std::string& version, const Json& object) {
  for (NewField& field : fields_) {
    if (field.listedIn != version) continue;
    for (const FieldPath& parent : locationsIn(object, field.path.parent())) {
      // Any key of a map may be hidden, and managedFields name each.
      const bool isMap = field.path.lastKey().empty();
      const Claim claim =
          isMap ? Claim::AsAWhole
                : strongestClaim(object, schemas_.at(version).root(), parent / field.path.steps().back());
      field.suspect |= field.wasDropped || claim != Claim::None;
      if (claim == Claim::Exact) field.claimedBy.add(object);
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

void HiddenValuesCheck::addFindings(std::vector<Finding>& findings, const std::string& whyUnlistable) const {
  const std::string rule(nameOf(Rule::HiddenValues));
  for (const NewField& field : fields_) {
    if (!whyUnlistable.empty() && field.hasOtherTypes) {
      findings.push_back({rule, Severity::Breaking, field.version, field.path.text(),
                          "the field returns with another type; could not list the objects: " + whyUnlistable,
                          Impact::Unlistable});
    } else if (!field.claimedBy.empty()) {
      findings.push_back({rule, Severity::Note, field.version, field.path.text(),
                          "objects may still store a value from an earlier revision, which is judged when "
                          "the change is applied",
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
