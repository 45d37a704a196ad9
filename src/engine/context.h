#pragma once

#include <stop_token>

#include "core/clock.h"
#include "engine/early_crd_list.h"
#include "kube/client.h"
#include "kube/discovery.h"
#include "plan/policy.h"

namespace crdsync::engine {

/// The most requests that one pass has in flight. A CRD costs the server far more than other objects.
constexpr std::size_t kRequestsInFlight = 8;
constexpr std::size_t kCrdWritesInFlight = 4;

/// What every part of a pass works with.
struct Context {
  kube::Client& client;
  kube::Discovery& discovery;
  Clock& clock;
  const plan::Policy& policy;
  std::stop_token stop;
  EarlyCrdList* earlyCrds = nullptr;

  [[nodiscard]] Context until(std::stop_token other) const {
    return {client, discovery, clock, policy, std::move(other)};
  }
};

}  // namespace crdsync::engine
