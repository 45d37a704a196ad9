#pragma once

#include <string>

#include "agent/lasting_problem.h"
#include "core/backoff.h"
#include "set/context.h"
#include "source/revisions.h"

namespace crdsync::agent {

enum class Role { Leader, Standby, Superseded };

/// Finds out by reading alone whether the controller may start, for an agent whose own passes have not shown
/// it.
class ReadinessGate {
 public:
  ReadinessGate(const source::SourceTraits& traits, TimePoint now)
      : traits_(traits), started_(now), due_(now + kFirstCheck) {}

  [[nodiscard]] TimePoint due() const { return due_; }
  void noteSourceFailure() { sourceFailed_ = true; }

  /// `revision` is null until the source could be read.
  bool check(const Context& context, const Revision* revision, Role role);

 private:
  static constexpr Duration kFirstCheck{500};

  bool mayStart(const Context& context, const Revision* revision, Role role) const;

  const source::SourceTraits& traits_;
  TimePoint started_;
  TimePoint due_;
  Backoff polling_{kFirstCheck, std::chrono::seconds(3)};
  bool sourceFailed_ = false;
  LastingProblem problem_;
};

}  // namespace crdsync::agent
