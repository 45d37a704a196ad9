#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "safety/subject.h"
#include "schema/crd.h"
#include "set/target.h"

namespace crdsync::safety {

/// Finds who depends on a version or a subresource that goes, from the objects' managedFields.
class UsageCheck {
 public:
  /// `source` is the commit that brings the change, if there is one. All arguments must outlive the check.
  UsageCheck(const schema::Crd& live, const schema::Crd& proposed, const SetId& set, const Targets* source);

  /// Nobody will rename the managedFields entries that name a version of `removed`.
  void leaveManagersUnrenamed(const std::vector<std::string>& removed);

  [[nodiscard]] bool needsObjects() const {
    return !users_.empty() || !stranded_.empty() || togglesStatus_ || servesNothing_;
  }
  void examine(const Subject& subject);

  /// Adds its findings to those of the comparison. `whyUnlistable` is empty if the objects were listed.
  void addFindings(std::vector<Finding>& findings, const std::string& whyUnlistable) const;

 private:
  struct Users {
    std::set<std::string> managers;
    AffectedObjects objects;
  };
  struct VersionUsers {
    Users appliers;  ///< They apply manifests again and again, and would fail from now on.
    Users others;
  };

  /// The name of the tool that keeps applying the object as this manager, or "".
  [[nodiscard]] std::string applierOf(const Json& object, const Json& entry) const;

  const schema::Crd& live_;
  const SetId& set_;
  const Targets* source_;
  std::map<std::string, VersionUsers> users_;  ///< Of each version that stops being served.
  std::map<std::string, AffectedObjects>
      stranded_;  ///< By the removed version that their managedFields name.
  bool togglesStatus_ = false;
  std::set<std::string> statusWriters_;
  bool servesNothing_;
  AffectedObjects all_;
};

/// Whether the field manager is that of a tool which applies manifests again and again.
bool keepsApplying(const std::string& manager);

}  // namespace crdsync::safety
