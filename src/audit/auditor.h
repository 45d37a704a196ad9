#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "audit/definition_findings.h"
#include "crdsync/report.h"
#include "set/context.h"

namespace crdsync::audit {

/// Finds what would break the next upgrade of a CRD. It only gets and lists. Safe from any thread.
class Auditor {
 public:
  /// `context` must outlive it. Throws RemoteError.
  explicit Auditor(const Context& context);

  /// A CRD whose objects can't be read is reported as failed, with what its definition shows. `onObjects` is
  /// told of each page of objects.
  ObjectReport audit(Json definition, const std::function<void(std::size_t)>& onObjects);

 private:
  void examineObjects(const schema::Crd& crd, ObjectReport& report,
                      const std::function<void(std::size_t)>& onObjects);
  std::string successorOf(const std::string& apiVersion, const std::string& kind);

  const Context& context_;
  Circumstances circumstances_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::string> successors_;
};

}  // namespace crdsync::audit
