#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "guard/review.h"

namespace crdsync::guard {

/// The guard's Prometheus metrics. Safe from any thread.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void countReview(const Decision& decision, bool dryRun, std::chrono::duration<double> took);
  void countBackup();
  void setChecksRunning(std::size_t count);
  void setCertificateExpiry(std::chrono::system_clock::time_point expiry);

  [[nodiscard]] std::string exposition() const;

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace crdsync::guard
