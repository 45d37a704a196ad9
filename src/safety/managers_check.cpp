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

bool mayStore(const schema::Version& version, const schema::Crd& live) {
  return version.storage || contains(live.storedVersions, version.name);
}

/// Those that the other versions fill into every object that they store.
std::vector<FieldPath> unfitDefaults(const schema::Crd& crd, const schema::Version& version,
                                     const schema::Crd& live) {
  std::vector<FieldPath> paths;
  for (const schema::Version& store : crd.versions) {
    if (store.name == version.name || !mayStore(store, live)) continue;
    for (FieldPath& path : unfitFields(store, version)) {
      if (schema::schemaAt(store.schema(), path).contains("default") && !contains(paths, path))
        paths.push_back(std::move(path));
    }
  }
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
    if (old == nullptr) continue;
    // What a version loses that is served before and after has findings of its own.
    std::vector<FieldPath> atRisk =
        now.storage || (old->served && now.served) ? std::vector<FieldPath>() : unfitFields(*old, now);
    if (!byWebhook_) {
      const std::vector<FieldPath> known = unfitDefaults(live, *old, live);
      std::ranges::copy_if(unfitDefaults(proposed, now, live), std::back_inserter(atRisk),
                           [&](const FieldPath& path) { return !contains(known, path); });
    }
    if (!atRisk.empty())
      versions_.try_emplace(now.name, NamedVersion{{*old, patterns}, {now, patterns}, std::move(atRisk)});
  }
  for (const schema::Version& version : proposed.versions) {
    if (needsObjects() && (version.storage || (!byWebhook_ && mayStore(version, live))))
      stores_.emplace_back(version, patterns);
  }
}

void ManagersCheck::examine(const Subject& subject) {
  const Json& object = subject.object;
  for (auto& [name, version] : versions_) {
    if (!contains(elementsOf(at(object, "metadata", "managedFields")), name, schema::versionOfObject))
      continue;
    std::vector<Json> forms(stores_.size(), object);
    for (std::size_t index = 0; index < forms.size(); ++index) stores_[index].coerce(forms[index]);
    const NamedVersion& named = version;
    for (const FieldPath& place : version.atRisk) {
      // Only a webhook knows what it puts into that version, so there any value in the same place counts.
      const auto misfits = [&](const Json& stored) {
        return byWebhook_ ? !locationsIn(stored, place).empty()
                          : !fits(named.proposed, stored, place) && fits(named.today, object, place);
      };
      if (std::ranges::any_of(forms, misfits)) version.misfits[place].add(subject);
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
