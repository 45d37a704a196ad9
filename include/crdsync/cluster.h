#pragma once

#include <string>

namespace crdsync {

/// Which cluster to talk to. Empty fields are found as kubectl finds them: through KUBECONFIG,
/// ~/.kube/config, or the pod's service account.
struct ClusterOptions {
  std::string kubeconfig;
  std::string context;
  std::string ns;  ///< Holds the set's record, and the objects that name no namespace.
};

}  // namespace crdsync
