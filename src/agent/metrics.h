#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/clock.h"
#include "crdsync/report.h"

namespace crdsync::agent {

/// The agent's Prometheus metrics. Safe from any thread.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  /// `result` is "success", "incomplete" or "error".
  void countPass(const std::string& result, std::chrono::duration<double> took);
  void countGitError();
  /// `reason` is one of sync::Incidents::kReasons.
  void countIncident(const std::string& reason);
  void setRecordUsable(bool usable);
  void setApiErrors(std::uint64_t total);
  void setObjects(const std::vector<ObjectReport>& objects);
  void setRevision(const std::string& commit);
  void setLeading(bool leading);
  void setReady();

  [[nodiscard]] bool ready() const;
  [[nodiscard]] std::string exposition() const;

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace crdsync::agent
