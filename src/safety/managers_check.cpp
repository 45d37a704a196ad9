#include "safety/managers_check.h"

#include <algorithm>

#include "core/rule.h"
#include "schema/diff/schema_diff.h"
#include "schema/edit/schema_edits.h"

namespace crdsync::safety {
namespace {

/// The fields that `from` has and that `to` lacks, or has with another type.
std::vector<FieldPath> unfitFields(const schema::Version& from, const schema::Version& to) {
  std::vector<FieldPath> paths;
  for (const schema::Change& change : diffSchemas(from, to)) {
    const Rule rule = change.difference.rule;
    if (change.difference.risk != schema::Risk::None &&
        (rule == Rule::FieldRemoved || rule == Rule::TypeChanged))
      paths.push_back(*change.path);
  }
  return paths;
}

/// Those that the storage version fills into every object.
std::vector<FieldPath> unfitDefaults(const schema::Crd& crd, const schema::Version& version) {
  std::vector<FieldPath> paths = unfitFields(*crd.storage(), version);
  std::erase_if(paths, [&](const FieldPath& path) {
    return !schema::schemaAt(crd.storage()->schema(), path).contains("default");
  });
  return paths;
}

bool fits(const schema::Admission& version, const Json& object, const FieldPath& place) {
  const schema::Admission::Result result = version.admit(object);
  const auto isThere = [&](const schema::Harm& harm) {
    return (harm.cause == schema::kPruned || harm.cause == "type") &&
           std::ranges::any_of(locationsIn(object, place),
                               [&](const FieldPath& location) { return harm.location.isWithin(location); });
  };
  return std::ranges::none_of(result.losses, isThere) && std::ranges::none_of(result.failures, isThere);
}

}  // namespace

ManagersCheck::ManagersCheck(const schema::Crd& live, const schema::Crd& proposed)
    : byWebhook_(proposed.convertsByWebhook) {
  if (live.storage() == nullptr || proposed.storage() == nullptr) return;
  schema::Patterns patterns;
  for (const schema::Version& now : proposed.versions) {
    const schema::Version* old = live.find(now.name);
    if (old == nullptr || now.storage) continue;
    // What a version loses that is served before and after has findings of its own.
    std::vector<FieldPath> atRisk =
        old->served && now.served ? std::vector<FieldPath>() : unfitFields(*old, now);
    if (!byWebhook_) {
      const std::vector<FieldPath> known = unfitDefaults(live, *old);
      std::ranges::copy_if(unfitDefaults(proposed, now), std::back_inserter(atRisk),
                           [&](const FieldPath& path) { return !contains(known, path); });
    }
    if (!atRisk.empty())
      versions_.try_emplace(now.name, NamedVersion{{*old, patterns}, {now, patterns}, std::move(atRisk)});
  }
  if (needsObjects()) storage_.emplace(*proposed.storage(), patterns);
}

void ManagersCheck::examine(const Json& object) {
  for (auto& [name, version] : versions_) {
    if (!contains(elementsOf(at(object, "metadata", "managedFields")), name, schema::versionOfObject))
      continue;
    Json stored = object;
    storage_->coerce(stored);
    for (const FieldPath& place : version.atRisk) {
      // Only a webhook knows what it puts into that version, so there any value in the same place counts.
      const bool misfits = byWebhook_
                               ? !locationsIn(stored, place).empty()
                               : !fits(version.proposed, stored, place) && fits(version.today, object, place);
      if (misfits) version.misfits[place].add(object);
    }
  }
}

void ManagersCheck::addFindings(std::vector<Finding>& findings, const std::string& whyUnlistable) const {
  for (const auto& [name, version] : versions_) {
    const std::string message =
        "server-side apply fails on an object with this field while its managedFields name " + name;
    const auto add = [&](const FieldPath& place, const std::string& remark, Impact impact,
                         std::optional<Affected> affected) {
      findings.push_back({std::string(nameOf(Rule::VersionInUse)), Severity::Breaking, name, place.text(),
                          message + remark, impact, std::move(affected)});
    };
    for (const auto& [place, objects] : version.misfits) add(place, "", Impact::Harmful, objects.summary());
    if (whyUnlistable.empty()) continue;
    for (const FieldPath& place : version.atRisk)
      add(place, "; could not list the objects: " + whyUnlistable, Impact::Unlistable, std::nullopt);
  }
}

}  // namespace crdsync::safety
