#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/rule.h"
#include "safety/subject.h"
#include "schema/validate/admission.h"

namespace crdsync::audit {

/// For an owner reference: the apiVersion in which the server serves that kind instead, or "" if the
/// reference is in order.
using SuccessorOf = std::function<std::string(const std::string& apiVersion, const std::string& kind)>;

/// Finds what is wrong with the objects of one CRD as it is. The caller hands them in one by one.
class ObjectFindings {
 public:
  /// The objects are those of the readable version of `crd`, which must outlive it.
  ObjectFindings(const schema::Crd& crd, SuccessorOf successorOf);

  void examine(const safety::Subject& subject);
  [[nodiscard]] std::vector<Finding> findings() const;

 private:
  struct Tally {
    std::string fix;  ///< For the first object.
    safety::AffectedObjects objects;
  };

  void validate(const safety::Subject& subject);
  void examineEntry(const safety::Subject& subject, const Json& entry);
  void examineOwners(const safety::Subject& subject);
  safety::AffectedObjects& tally(Rule rule, const std::string& version, const std::string& path,
                                 const std::string& message, const std::string& fix);
  /// The arguments by which kubectl finds the object.
  [[nodiscard]] std::string addressOf(const Json& object) const;

  const schema::Crd& crd_;
  SuccessorOf successorOf_;
  std::map<std::string, schema::Admission> versions_;
  /// By rule, version, path and message.
  std::map<std::tuple<Rule, std::string, std::string, std::string>, Tally> tallies_;
};

}  // namespace crdsync::audit
