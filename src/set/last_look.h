#pragma once

#include <chrono>
#include <functional>
#include "core/errors.h"
#include "set/context.h"

namespace crdsync {

/// For when a wait has timed out: runs it once more, up to where it would sleep. False if it gets that far.
inline bool endsOnALastLook(const Context& context, const std::function<void(const Context&)>& wait) {
  class Impatient final : public Clock {
   public:
    [[nodiscard]] TimePoint now() const override { return systemClock().now(); }
    void sleepUntil(TimePoint /*time*/, std::stop_token /*stop*/) override { throw Cancelled(); }
  } clock;
  const Deadline brief(std::chrono::seconds(1));
  try {
    wait({context.reader, context.discovery, clock, context.policy, brief.token()});
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace crdsync
