#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "agent/succession.h"
#include "kube/reader.h"
#include "kube/writer.h"
#include "set/policy.h"

namespace crdsync::agent {

/// Campaigns for the set's Lease on a thread of its own, and releases it on destruction.
class Elector {
 public:
  /// `onChange` is called, on that thread, when a term begins.
  Elector(kube::Reader& reader, kube::Writer writer, SetId set, const std::string& podName,
          const std::string& source, std::function<void()> onChange);

  /// While we lead, a token that is triggered the moment we may no longer write.
  [[nodiscard]] std::optional<std::stop_token> term() const;

  /// An agent with another source came after us.
  [[nodiscard]] bool superseded() const { return superseded_; }

  void setLatestSource(const std::string& source);
  /// Our source's CRDs are served, so the older agents should not take the set back soon.
  void markServed() { served_ = true; }

  /// Asks the server whether we still lead. If not, ends the term and throws Cancelled.
  void confirm(const std::stop_token& stop);

 private:
  void campaign(const std::stop_token& stop);
  void round(const std::stop_token& stop);
  void write(Json lease, const LeaseState& wanted, const std::stop_token& stop);
  void extendTerm(TimePoint renewalBegan);
  void endTerm();
  void release();
  void report(const std::string& situation, bool isProblem = false);

  kube::Reader& reader_;
  kube::Writer writer_;
  SetId set_;
  std::string path_;
  std::string identity_;
  Succession succession_;
  std::function<void()> onChange_;
  std::optional<std::string> seenVersion_;
  TimePoint seenAt_;
  TimePoint renewedAt_;
  TimePoint termMayBeginAt_;
  bool holding_ = false;
  std::string situation_;

  mutable std::mutex mutex_;
  std::atomic<bool> superseded_ = false;
  std::atomic<bool> served_ = false;
  std::string latestSource_;
  std::stop_source term_{std::nostopstate};
  std::jthread expiry_;
  std::jthread thread_;
};

}  // namespace crdsync::agent
