#pragma once

#include <semaphore>

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "guard/inquiry.h"

namespace crdsync::guard {

/// The inquiries that list objects. One that outlasts its request goes on, and answers the retry. Safe from
/// any thread.
class Docket {
 public:
  /// So many requests may wait for an inquiry at once.
  static constexpr std::size_t kMostWaiting = 12;

  /// Returns by `deadline`, or soon after `stop` is triggered.
  Decision decide(std::unique_ptr<Inquiry> inquiry, bool dryRun, TimePoint deadline,
                  const std::stop_token& stop);
  /// Forgets the inquiries that can answer no retry. Returns how many are still running.
  std::size_t tidy();

 private:
  struct Case {
    std::unique_ptr<Inquiry> inquiry;
    TimePoint usedAt;
    std::size_t waiters = 0;
    bool isRunning = false;
    bool wasDryRun = false;
    std::optional<Decision> decision;  ///< Of the last run.
    std::jthread runner;
  };
  using Cases = std::map<std::string, std::shared_ptr<Case>>;

  std::shared_ptr<Case> open(std::unique_ptr<Inquiry> inquiry);
  void start(Case& one, bool dryRun, const std::stop_token& stop);
  [[nodiscard]] static bool isSpent(Case& one);

  std::mutex mutex_;
  std::condition_variable_any decided_;
  std::counting_semaphore<> turns_{4};  ///< Bounds the memory, and the load on the API server.
  std::size_t waiting_ = 0;
  Cases cases_;
};

/// Asks an inquiry, and turns its failure into a denial.
Decision decideSafely(const std::function<Decision()>& decide);

}  // namespace crdsync::guard
