#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "backup/format.h"
#include "safety/assessment.h"
#include "upgrade/schema_watch.h"

namespace crdsync::upgrade {

/// An Assessor that also sees what is written after it has listed the objects. Its calls throw RemoteError.
class WatchedAssessor : public safety::Assessor {
 public:
  using Assessor::Assessor;

  /// To be called before the objects are listed.
  void watch(const std::set<std::string>& versions);
  [[nodiscard]] std::map<std::string, SchemaWatch>& watches() { return watches_; }

  /// Examines what the watches have seen since the last call. The latest write comes first, so that its value
  /// is the one that is put back. `crdRevision` is that of the change, if it has been made.
  std::vector<backup::Entry> examineLateWrites(const std::string& crdRevision = {});

 private:
  std::map<std::string, SchemaWatch> watches_;
};

}  // namespace crdsync::upgrade
