#include "upgrade/forms.h"

#include <algorithm>
#include <utility>

#include "schema/edit/fences.h"
#include "schema/edit/schema_edits.h"
#include "schema/edit/versions.h"
#include "schema/normalize.h"

namespace crdsync::upgrade {
namespace {

// All annotations of an object share 256 KiB.
constexpr std::size_t kRememberedFields = 500;

Json& versionsOf(Json& crd) { return crd["spec"]["versions"]; }

/// Sets the conversion that the expanded CRD can have. False if new versions can't be served with it.
bool chooseConversion(Form& form, const Json& destination, bool untried) {
  const schema::Crd live = schema::Crd::outline(form.crd);
  if (!schema::Crd::outline(destination).convertsByWebhook) return !live.convertsByWebhook;
  const bool isNewWebhook = schema::webhookAddressOf(form.crd) != schema::webhookAddressOf(destination);
  // A webhook that can't be called does no harm only while no object has to pass through it.
  const std::vector<std::string> onlyStorage = {live.storageVersion()};
  std::vector<std::string> proved = live.servedVersions();
  std::erase_if(proved, [&](const std::string& version) { return contains(form.notes.untried, version); });
  const bool isIdle = proved == onlyStorage && live.storedVersions == onlyStorage;
  if (untried && isNewWebhook && !isIdle) return live.convertsByWebhook;
  form.crd["spec"]["conversion"] = at(destination, "spec", "conversion");
  form.notes.untriedAddress = untried && (isNewWebhook || form.notes.untriedAddress);
  if (!untried) form.notes.brokenConversion = form.notes.replacement = nullptr;
  return true;
}

bool bringsANewWebhook(const Form& live, const Json& crd) {
  return schema::Crd::outline(crd).convertsByWebhook &&
         (live.notes.triesAReplacement() ||
          schema::webhookAddressOf(live.crd) != schema::webhookAddressOf(crd));
}

/// A new webhook has been tried only with the storage version and those that the destination serves, so the
/// others take no more writes. One that may store objects is still needed for checking them.
void closeLeavingVersions(Form& form, const Json& destination) {
  const schema::Crd crd = schema::Crd::outline(form.crd);
  const schema::Crd next = schema::Crd::outline(destination);
  for (const schema::Version& version : crd.versions) {
    if (!version.served || next.serves(version.name) || version.name == crd.readableVersion() ||
        contains(form.notes.revealedVersions, version.name))
      continue;
    if (crd.mayHaveStored(version)) {
      form.notes.revealedVersions.push_back(version.name);
    } else {
      form.crd = schema::withoutServing(std::move(form.crd), {version.name});
    }
  }
}

void addFences(Json& schema, const std::vector<FieldPath>& fields, UpgradeNotes& notes) {
  for (const FieldPath& field : fields) notes.fenced |= schema::fence(schema, field);
}

/// Makes each served version refuse the writes that would pass through something unchecked.
Form guarded(Form live) {
  const schema::Crd crd = schema::Crd::outline(live.crd);
  const auto why = live.notes.triesAReplacement() ? schema::ReadOnly::WhileTryingTheWebhook
                                                  : schema::ReadOnly::WhileRevealed;
  for (Json& version : versionsOf(live.crd)) {
    if (!isTrueAt(version, "served")) continue;
    Json& own = schema::schemaOf(version);
    const std::string& name = stringAt(version, "name");
    if (isReadOnly(live, name)) {
      schema::makeReadOnly(own, why);
      continue;
    }
    schema::makeWritable(own);
    if (contains(live.notes.revealedVersions, name) && !crd.convertsByWebhook)
      addFences(own, schema::fieldsLackingIn(schema::schemaNamed(live.crd, crd.storageVersion()), own),
                live.notes);
  }
  return live;
}

}  // namespace

Form baselineOf(Json live, const std::string& proposedStorage) {
  UpgradeNotes notes = UpgradeNotes::of(live);
  const schema::Crd crd = schema::Crd::outline(live);
  const std::string trialFrom = std::exchange(notes.trialFrom, "");
  for (Json& version : versionsOf(live)) {
    if (notes.fenced) schema::removeFences(schema::schemaOf(version));
    if (crd.find(trialFrom) == nullptr) continue;
    const std::string name = stringAt(version, "name");
    version["storage"] = name == trialFrom;
    const bool wasOnTrial =
        name == proposedStorage || name == crd.storageVersion() || name == crd.storedVersions.back();
    if (name != trialFrom && wasOnTrial && isTrueAt(version, "served")) notes.untried.push_back(name);
  }
  notes.fenced = false;
  return {std::move(live), std::move(notes)};
}

Form revealing(Form live, const safety::Assessment& assessment) {
  const schema::Crd crd = schema::Crd::outline(live.crd);
  // crdsync's own writes lose least through the storage version. That way is then checked for every object.
  const bool showsAll = !assessment.mustBeServed.empty() && !crd.serves(crd.storageVersion());
  for (Json& version : versionsOf(live.crd)) {
    const std::string name = stringAt(version, "name");
    if (assessment.mustBeServed.contains(name) ||
        (showsAll && !crd.serves(name) && crd.mayHaveStored(*crd.find(name)))) {
      version["served"] = true;
      live.notes.revealedVersions.push_back(name);
    }
    for (const FieldPath& field : assessment.mayHideValues) {
      if (schema::addOpenField(schema::schemaOf(version), field))
        live.notes.revealedFields[name].push_back(field.text());
    }
  }
  return guarded(std::move(live));
}

bool revealsItsStorage(const Form& form) {
  return contains(form.notes.revealedVersions, schema::Crd::outline(form.crd).storageVersion());
}

Form withWritableStorage(Form live) {
  live.notes.revealedStorageIsWritable = true;
  return guarded(std::move(live));
}

bool isReadOnly(const Form& form, const std::string& version) {
  if (form.notes.triesAReplacement()) return true;
  return contains(form.notes.revealedVersions, version) &&
         !(form.notes.revealedStorageIsWritable &&
           version == schema::Crd::outline(form.crd).storageVersion());
}

Form concealingVersions(Form live) {
  live.crd = schema::withoutServing(std::move(live.crd), std::exchange(live.notes.revealedVersions, {}));
  live.notes.revealedStorageIsWritable = false;
  return live;
}

Form concealing(Form live) {
  if (!live.notes.reveals()) return live;
  live = concealingVersions(std::move(live));
  for (Json& version : versionsOf(live.crd))
    schema::removeOpenFields(schema::schemaOf(version), live.notes.revealedFields[stringAt(version, "name")]);
  live.notes.revealedFields.clear();
  return live;
}

Form mended(Form live, const Json& destination) {
  // An earlier replacement that is still untried must not come back either.
  if (!live.notes.triesAReplacement() &&
      schema::webhookAddressOf(live.crd) != schema::webhookAddressOf(destination))
    live.notes.brokenConversion = at(live.crd, "spec", "conversion");
  if (live.notes.triesAReplacement()) live.notes.replacement = schema::webhookAddressOf(destination);
  live.crd["spec"]["conversion"] = at(destination, "spec", "conversion");
  return guarded(std::move(live));
}

bool hasItsReplacement(const Form& live) {
  return live.notes.triesAReplacement() && schema::webhookAddressOf(live.crd) == live.notes.replacement;
}

Form withoutReplacement(Form live) {
  if (!live.notes.triesAReplacement()) return live;
  if (hasItsReplacement(live)) live.crd["spec"]["conversion"] = live.notes.brokenConversion;
  live.notes.brokenConversion = live.notes.replacement = nullptr;
  return guarded(std::move(live));
}

Json destinationOf(const Json& live, Json proposed) {
  const schema::Crd now = schema::Crd::outline(live);
  const schema::Crd next = schema::Crd::outline(proposed);
  const bool migrates = std::ranges::any_of(
      now.storedVersions, [&](const std::string& version) { return next.find(version) == nullptr; });
  if (migrates && now.convertsByWebhook && !next.convertsByWebhook)
    proposed["spec"]["conversion"] = at(live, "spec", "conversion");
  return proposed;
}

Form expanded(Form live, const Json& destination, const safety::Assessment& assessment) {
  const bool changesWebhook = assessment.whyUntried.empty() && bringsANewWebhook(live, destination);
  const bool takesNewVersions = chooseConversion(live, destination, !assessment.whyUntried.empty());
  const bool byWebhook = schema::Crd::outline(live.crd).convertsByWebhook;
  if (!assessment.whyUntried.empty() || !assessment.excused.empty()) {
    // Objects will be written under this form, so what it shows may no longer be hidden again unjudged.
    for (const std::string& version : schema::Crd::outline(destination).servedVersions()) {
      const bool wasRevealed = std::erase(live.notes.revealedVersions, version) > 0;
      if (wasRevealed && byWebhook) live.notes.untried.push_back(version);
    }
    live.notes.revealedFields.clear();
  }
  for (const std::string& version : schema::admitVersionsOf(live.crd, destination, takesNewVersions)) {
    if (byWebhook) live.notes.untried.push_back(version);
  }
  Json& versions = versionsOf(live.crd);
  for (Json& version : versions) {
    // Without a webhook, a write passes through one version into another, and each must keep what any holds.
    for (Json& other : versions) {
      if (!byWebhook && takesNewVersions && &other != &version)
        schema::keepValuesOf(schema::schemaOf(version), schema::schemaOf(other));
    }
    schema::dropUntypedSelectors(version);
  }
  if (changesWebhook) {
    closeLeavingVersions(live, destination);
    live.notes.revealedStorageIsWritable = revealsItsStorage(live);  // The new webhook was tried with it.
  }
  return guarded(std::move(live));
}

Json withSchemasOf(const Json& other, Json crd) {
  for (Json& version : versionsOf(crd)) {
    for (const Json& theirs : at(other, "spec", "versions")) {
      if (at(theirs, "name") == at(version, "name")) version["schema"] = at(theirs, "schema");
    }
  }
  return crd;
}

Form fenced(Form live, const std::vector<FieldPath>& fields) {
  live = guarded(std::move(live));
  for (Json& version : versionsOf(live.crd)) {
    if (isTrueAt(version, "served")) addFences(schema::schemaOf(version), fields, live.notes);
  }
  return live;
}

Form withdrawn(Form live) {
  live.crd = schema::withoutServing(std::move(live.crd), std::exchange(live.notes.untried, {}));
  return live;
}

std::map<std::string, std::string> droppedFields(
    const Json& live, const std::vector<safety::ImpactCheck::RemovedField>& removed) {
  std::map<std::string, std::string> dropped;
  for (const auto& [path, mayBeStored] : removed) {
    for (const Json& version : at(live, "spec", "versions")) {
      const Json& field = schema::schemaAt(at(version, "schema", "openAPIV3Schema"), path);
      if (mayBeStored && !field.is_null() && dropped.size() < kRememberedFields)
        dropped.emplace(path.text(), safety::hashOfTypes(field));
    }
  }
  return dropped;
}

Form narrowed(const Form& live, Json crd, const std::vector<safety::ImpactCheck::RemovedField>& removed) {
  UpgradeNotes notes{.dropped = droppedFields(live.crd, removed),
                     .spent = live.notes.spent,
                     .carried = live.notes.carried,
                     .backup = live.notes.backup};
  for (const auto& earlier : live.notes.dropped) {
    if (notes.dropped.size() < kRememberedFields) notes.dropped.insert(earlier);
  }
  return {std::move(crd), std::move(notes)};
}

bool hasSameShape(const Json& crd, const Json& other) {
  const auto shapeOf = [](const Json& whole) {
    return schema::normalizeCrd(
        {{"spec",
          {{"versions", at(whole, "spec", "versions")},
           {"conversion", at(whole, "spec", "conversion")},
           {"preserveUnknownFields", isTrueAt(whole, "spec", "preserveUnknownFields")}}}});
  };
  return shapeOf(crd) == shapeOf(other);
}

}  // namespace crdsync::upgrade
