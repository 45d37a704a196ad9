#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "safety/subject.h"
#include "schema/diff/crd_diff.h"
#include "schema/validate/admission.h"
#include "set/upgrade_notes.h"

namespace crdsync::safety {

/// A field that an earlier revision removed stays in etcd until the object's next write, and comes back with
/// the field. No read shows its value, so this check only finds the new fields that may have such values.
class HiddenValuesCheck {
 public:
  HiddenValuesCheck(const schema::Crd& live, const schema::Crd& proposed, const schema::CrdDiff& diff,
                    const UpgradeNotes& notes);

  [[nodiscard]] std::vector<std::string> versionsToList() const;
  void examine(const std::string& version, const Json& object);

  /// The fields to look into before they get their type.
  [[nodiscard]] std::set<FieldPath> suspects() const;
  /// `whyUnlistable` is empty if the objects were listed.
  void addFindings(std::vector<Finding>& findings, const std::string& whyUnlistable) const;

 private:
  struct NewField {
    std::string version;
    std::string listedIn;
    FieldPath path;
    bool wasDropped = false;  ///< By crdsync, which then noted its types.
    bool hasOtherTypes = false;
    bool suspect = false;
    AffectedObjects claimedBy;  ///< Their managedFields still name it.
  };

  std::vector<NewField> fields_;
  std::map<std::string, schema::Admission> schemas_;
};

/// A hash of the types in a schema, for UpgradeNotes::dropped.
std::string hashOfTypes(const Json& schema);

}  // namespace crdsync::safety
