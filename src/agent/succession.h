#pragma once

#include <string>
#include <vector>

#include "core/clock.h"
#include "core/json.h"
#include "sync/lease.h"

namespace crdsync::agent {

using sync::kLeaseDuration;

/// After this long with no leader, an agent whose source was replaced takes the set back: the rollout was
/// undone.
constexpr std::chrono::minutes kAbandonedAfter(10);

/// The same if the last leader left before it had ever served its source, as when its change was held.
constexpr std::chrono::seconds kFailedRolloutAbandonedAfter(20);

/// An agent, as the Lease remembers it. Both are short digests.
struct Arrival {
  std::string pod;
  std::string source;

  bool operator==(const Arrival&) const = default;
};

/// The part of a Lease that decides who leads.
struct LeaseState {
  std::string holder;
  std::string holderSource;  ///< Stays after a release, unless that source was never served.
  /// In the order in which they first came. The source of the last is the set's source.
  std::vector<Arrival> arrivals;

  static LeaseState of(const Json& lease);
  void writeTo(Json& lease) const;

  bool operator==(const LeaseState&) const = default;
};

/// Decides, with no I/O, what one agent makes of the Lease.
class Succession {
 public:
  Succession(std::string identity, Arrival self) : identity_(std::move(identity)), self_(std::move(self)) {}

  /// The Lease as it should be. `unchangedFor` is how long we have seen nobody write it.
  LeaseState next(LeaseState lease, Duration unchangedFor);

  /// Our files have changed under us. A restart will find this content, and must not count as a new pod.
  void setLatestSource(std::string source) { latestSource_ = std::move(source); }

  /// Another source has replaced ours.
  [[nodiscard]] bool superseded() const { return superseded_; }

 private:
  void noteLatestSource(LeaseState& lease);
  void moveToEnd(LeaseState& lease) const;

  std::string identity_;
  Arrival self_;
  std::string latestSource_;
  std::string notedSource_;
  bool superseded_ = false;
  bool firstLook_ = true;
  /// Our own pod ran the set's source last. If that process is dead, we are its replacement, not its elder.
  bool replacesOwnPod_ = false;
};

}  // namespace crdsync::agent
