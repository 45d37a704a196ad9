#pragma once

#include <stop_token>

#include "core/clock.h"
#include "kube/discovery.h"
#include "kube/reader.h"
#include "set/policy.h"

namespace crdsync {

/// The most requests that one pass has in flight. A CRD costs the server far more than other objects.
constexpr std::size_t kRequestsInFlight = 8;
constexpr std::size_t kCrdWritesInFlight = 4;
/// Reads of different kinds or namespaces can't share a list, and each is mostly waiting for the network.
constexpr std::size_t kScatteredReadsInFlight = 32;

/// What every part of a pass works with. Nothing in it can write to the cluster.
struct Context {
  kube::Reader& reader;
  kube::Discovery& discovery;
  Clock& clock;
  const Policy& policy;
  std::stop_token stop;

  [[nodiscard]] Context until(std::stop_token other) const {
    return {reader, discovery, clock, policy, std::move(other)};
  }
};

}  // namespace crdsync
