#pragma once

#include <functional>
#include <memory>

#include "agent/metrics.h"
#include "crdsync/options.h"
#include "http/server.h"

namespace crdsync::agent {

/// Serves /healthz, /readyz, /metrics and /hook. Throws Error if it can't listen. `metrics` must outlive the
/// server.
std::unique_ptr<http::Server> serveProbes(const AgentOptions& options, const Metrics& metrics,
                                          std::function<void()> onHook);

}  // namespace crdsync::agent
