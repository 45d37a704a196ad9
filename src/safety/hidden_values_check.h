#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "safety/subject.h"
#include "schema/crd.h"
#include "schema/validate/admission.h"
#include "set/upgrade_notes.h"

namespace crdsync::safety {

/// A field that an earlier revision removed stays in etcd until the object's next write, and comes back with
/// the field. No read shows its value, so this check only finds the new fields that may have such values.
class HiddenValuesCheck {
 public:
  /// Unless someone `canReveal` the values, it only holds a field that is known to return with another type.
  HiddenValuesCheck(const schema::Crd& live, const schema::Crd& proposed, const UpgradeNotes& notes,
                    bool canReveal);

  [[nodiscard]] std::vector<std::string> versionsToList() const;
  void examine(const std::string& version, const Subject& subject);

  /// The fields to look into before they get their type.
  [[nodiscard]] std::set<FieldPath> suspects() const;
  /// The versions that have such a field, and must be served for its values to be seen.
  [[nodiscard]] std::set<std::string> unservedSuspects() const;
  /// `whyUnlistable` is empty if the objects were listed.
  void addFindings(std::vector<Finding>& findings, const std::string& whyUnlistable) const;

 private:
  struct NewField {
    std::string version;
    std::string listedIn;
    FieldPath path;
    bool wasDropped = false;  ///< By crdsync, which then noted its types.
    bool hasOtherTypes = false;
    bool isElsewhere =
        false;  ///< Another live version has it, so managedFields may name it with good reason.
    bool suspect = false;
    AffectedObjects claimedBy;  ///< There is a sign that they store a value.
  };

  void addFieldsOf(const schema::Version& gaining, const schema::Version& other, const schema::Crd& live,
                   const UpgradeNotes& notes);

  bool canReveal_;
  std::vector<NewField> fields_;
  std::map<std::string, schema::Admission> schemas_;
};

/// A hash of the types in a schema, for UpgradeNotes::dropped.
std::string hashOfTypes(const Json& schema);

}  // namespace crdsync::safety
