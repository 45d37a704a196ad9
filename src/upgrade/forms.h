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

/// The live CRD, showing the versions and fields that the assessment could not see.
Form revealing(Form live, const safety::Assessment& assessment);
/// Whether the version is revealed and refuses writes, as it does in every form until it is concealed.
bool isReadOnly(const Form& form, const std::string& version);
/// The live CRD without what it shows only for that purpose.
Form concealing(Form live);
/// The same, but the revealed fields stay.
Form concealingVersions(Form live);

/// The proposed CRD as its objects meet it: while a stored version is retired, the live webhook still
/// converts.
Json destinationOf(const Json& live, Json proposed);

/// The live CRD, widened to admit the objects of both.
Form expanded(Form live, const Json& destination, const safety::Assessment& assessment);

/// `crd` with only the schemas of its versions taken from `other`.
Json withSchemasOf(const Json& other, Json crd);

/// The live CRD, refusing every value of these fields, and writes through a revealed version.
Form fenced(Form live, const std::vector<FieldPath>& fields);

/// The CRD with these versions not served.
Json withoutServing(Json crd, const std::vector<std::string>& versions);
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
