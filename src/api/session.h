#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "api/time_limit.h"
#include "core/backoff.h"
#include "kube/writer.h"
#include "set/context.h"
#include "set/webhook_ca.h"

namespace crdsync {

/// What the calls on one cluster share.
class Session {
 public:
  explicit Session(const kube::Config& config) : name_(config.name), ns_(config.ns), connection_(config) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  kube::Writer writer() { return kube::Writer(connection_); }

  /// Discovery is cached for one call, since the cluster may change between two.
  template <class Work>
  auto withContext(const Options& options, const std::stop_token& stop, Work&& work) {
    Policy policy = Policy::from(options, ns_);
    kube::Reader reader(connection_);
    kube::Discovery discovery(reader);
    const Context context{reader, discovery, systemClock(), policy, stop};
    if constexpr (std::is_same_v<decltype(work(context, policy)), Report>) {
      Report report = std::forward<Work>(work)(context, policy);
      report.cluster = name_;
      return report;
    } else {
      return std::forward<Work>(work)(context, policy);
    }
  }

  template <class Work>
  auto oneShot(const Options& options, const std::stop_token& stop, Work&& work) {
    return within(options.timeout, stop, [&](const std::stop_token& limited) {
      return withContext(options, limited, [&](const Context& context, Policy&) { return work(context); });
    });
  }

  /// For the commands that apply manifests, which the --webhook-ca-* flags are part of.
  Report wired(const Options& options, const std::stop_token& stop,
               const std::function<Report(const Context&)>& work) {
    return within(options.timeout, stop, [&](const std::stop_token& limited) {
      return withContext(options, limited, [&](const Context& context, Policy& policy) {
        const std::string warning = policy.wiring.setsBundle ? loadBundle(context, policy) : "";
        Report report = work(context);
        if (!warning.empty()) report.warnings.push_back(warning);
        return report;
      });
    });
  }

 private:
  /// The Secret may be made by the very controller that waits for us, so its lack is only a warning.
  static std::string loadBundle(const Context& context, Policy& policy) {
    try {
      retryTransient(context.clock, context.stop, [&] { policy.wiring.bundle = readWebhookBundle(context); });
      return "";
    } catch (const RemoteError& error) {
      if (error.retry() == Retry::Soon) throw;
      return std::string(
                 "the conversion webhook's CA bundle could not be read, so the CRDs keep their current "
                 "one: ") +
             error.what();
    }
  }

  std::string name_;
  std::string ns_;
  kube::Connection connection_;
};

}  // namespace crdsync
