#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "safety/subject.h"
#include "schema/validate/admission.h"

namespace crdsync::safety {

/// Server-side apply reads an object in every version that its managedFields name, served or not, and fails
/// if one of them lacks a field of the object. This finds the objects to which a change would do that.
class ManagersCheck {
 public:
  /// Both must outlive it.
  ManagersCheck(const schema::Crd& live, const schema::Crd& proposed);

  [[nodiscard]] bool needsObjects() const { return !versions_.empty(); }
  /// Takes an object in the live CRD's readable version.
  void examine(const Subject& subject);
  /// `whyUnlistable` is empty if the objects were listed.
  void addFindings(std::vector<Finding>& findings, const std::string& whyUnlistable) const;

 private:
  struct NamedVersion {
    schema::Admission today;
    schema::Admission proposed;
    std::vector<FieldPath> atRisk;
    std::map<FieldPath, AffectedObjects> misfits;
  };

  bool byWebhook_;
  std::vector<schema::Admission> stores_;  ///< The versions that may store an object.
  std::map<std::string, NamedVersion> versions_;
};

}  // namespace crdsync::safety
