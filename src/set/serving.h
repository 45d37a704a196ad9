#pragma once

#include <string>
#include <vector>

#include "set/context.h"

namespace crdsync {

struct AwaitedCrd {
  std::string name;
  schema::Crd info;  ///< If it names no kind, any will do.
  bool served = false;
  bool installing = false;  ///< Its names are accepted, but it is not Established.
  std::string conflict;     ///< The server's words, if it will not accept the CRD's names.
};

/// Polls until each CRD is served or in conflict, or until none has come for `patience`.
/// Discovery lists a CRD only once it is Established, but may lag seconds behind that.
void awaitServed(const Context& context, std::vector<AwaitedCrd>& crds, Duration patience);

/// Returns when the CRDs exist and are served. Throws Error on a name conflict. `missing` keeps saying
/// what it is waiting for.
void waitForCrds(const Context& context, const std::vector<std::string>& names,
                 std::vector<std::string>& missing);

/// Returns when the server stores objects in the CRD's storage version. Throws RemoteError.
void awaitStorageSwitch(const Context& context, const schema::Crd& crd);

}  // namespace crdsync
