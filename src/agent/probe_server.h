#pragma once

#include <functional>
#include <memory>
#include <string>

#include "agent/metrics.h"
#include "crdsync/options.h"

namespace crdsync::agent {

/// Serves /healthz, /readyz, /metrics and /hook.
class ProbeServer {
 public:
  /// Throws Error if it can't listen. After destruction it uses neither `metrics` nor `onHook`.
  ProbeServer(const AgentOptions& options, const Metrics& metrics, std::function<void()> onHook);
  ~ProbeServer();
  ProbeServer(const ProbeServer&) = delete;
  ProbeServer& operator=(const ProbeServer&) = delete;

 private:
  class Routes;
  std::unique_ptr<Routes> routes_;
};

}  // namespace crdsync::agent
