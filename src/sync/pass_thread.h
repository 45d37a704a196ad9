#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <stop_token>

#include "sync/executor.h"

namespace crdsync::sync {

/// A pass on a thread of its own. It owns all that it reads, so that its migrations can outlast the revision.
class PassThread {
 public:
  /// `source` is that of the request. The hooks are called only until awaitEndOrHandover() returns.
  PassThread(Executor& executor, const Context& context, std::shared_ptr<const Targets> source,
             PlanRequest request, PassHooks hooks);
  PassThread(const PassThread&) = delete;
  PassThread& operator=(const PassThread&) = delete;
  ~PassThread() { cancel(); }

  /// Nothing if the pass has ended. Else it has handed over, which is asked of it while `commitWaits`.
  std::optional<Handover::Writes> awaitEndOrHandover(const std::function<bool()>& commitWaits);
  [[nodiscard]] Handover::Crds kept() const { return request_.handover->kept(); }
  /// This source lacks one of the kept CRDs, or asks for another change of it.
  [[nodiscard]] bool isOutdatedBy(const Targets& source) const;
  [[nodiscard]] bool hasEnded() const { return endsWithin(Duration()); }
  void cancel() { stop_.request_stop(); }
  /// Waits for the end. Throws what Executor::runPass throws.
  Pass finish() { return pass_.get(); }

 private:
  [[nodiscard]] bool endsWithin(Duration time) const {
    return pass_.wait_for(time) == std::future_status::ready;
  }

  Policy policy_;
  std::shared_ptr<const Targets> source_;
  PlanRequest request_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> followCaller_;
  std::future<Pass> pass_;  // Last, since its destructor waits for the thread.
};

}  // namespace crdsync::sync
