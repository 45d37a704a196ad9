#pragma once

#include <string>
#include <vector>

#include "safety/assessment.h"

namespace crdsync::upgrade {

// The forms that a CRD takes on its way to a manifest. Nothing here does I/O.

/// A whole CRD, of which only the versions and the conversion are applied, with what is to be remembered of
/// it.
struct Form {
  Json crd;
  UpgradeNotes notes;
};

/// The live CRD as changes are judged against it: without fences, and with a trial undone.
Form baselineOf(Json live, const std::string& proposedStorage);

/// The live CRD, showing the versions and fields that the assessment could not see. The versions are
/// read-only.
Form revealing(Form live, const safety::Assessment& assessment);
bool revealsItsStorage(const Form& form);
/// The live CRD, taking writes through its revealed storage version, so that crdsync can write the objects.
Form withWritableStorage(Form live);
/// Whether the version refuses writes, as it does while it is revealed or a replacement is tried.
bool isReadOnly(const Form& form, const std::string& version);
/// The live CRD without what it shows only for that purpose.
Form concealing(Form live);
/// The same, but the revealed fields stay.
Form concealingVersions(Form live);

/// The live CRD, whose webhook is broken, with the destination's. At a new address that is only a replacement
/// to be tried, so no client can write through it yet.
Form mended(Form live, const Json& destination);
/// Whether it has the untried address that mending gave it. Any other is a repair that someone has made
/// since.
bool hasItsReplacement(const Form& live);
/// The live CRD with its broken webhook again, if it has an untried replacement. A broken webhook erases
/// nothing.
Form withoutReplacement(Form live);

/// The proposed CRD as its objects meet it: while a stored version is retired, the live webhook still
/// converts.
Json destinationOf(const Json& live, Json proposed);

/// The live CRD, widened to admit the objects of both. With a new webhook, the versions that go take no
/// writes.
Form expanded(Form live, const Json& destination, const safety::Assessment& assessment);

/// `crd` with only the schemas of its versions taken from `other`.
Json withSchemasOf(const Json& other, Json crd);

/// The live CRD, refusing every value of these fields, and writes through a read-only version.
Form fenced(Form live, const std::vector<FieldPath>& fields);

/// The live CRD without serving the versions that it serves on trust.
Form withdrawn(Form live);

/// Those of the fields that objects may still store, as UpgradeNotes::dropped has them.
std::map<std::string, std::string> droppedFields(
    const Json& live, const std::vector<safety::ImpactCheck::RemovedField>& removed);

/// A CRD whose versions are proved, remembering the fields that it takes from `live`.
Form narrowed(const Form& live, Json crd, const std::vector<safety::ImpactCheck::RemovedField>& removed);

/// Whether applying the one over the other would leave the versions and the conversion as they are.
bool hasSameShape(const Json& crd, const Json& other);

}  // namespace crdsync::upgrade
