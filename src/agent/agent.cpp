#include "agent/agent.h"

#include <malloc.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "agent/drift_watch.h"
#include "agent/elector.h"
#include "agent/poller.h"
#include "agent/probe_server.h"
#include "agent/startup.h"
#include "core/log.h"
#include "engine/reconciler.h"
#include "engine/webhook_ca.h"

namespace crdsync::agent {
namespace {

using namespace std::chrono_literals;

// The source as it is now gets this long to be served, before an earlier revision of it counts.
constexpr Duration kStartupGrace = 3s;
constexpr Duration kReadinessCheckEvery = 500ms;
constexpr Duration kSideRequestTimeout = 30s;

std::string podNameOf(const AgentOptions& options) {
  for (std::string name :
       {options.podName, environmentVariable("POD_NAME"), environmentVariable("HOSTNAME")}) {
    if (!name.empty()) return name;
  }
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  return host.data();
}

/// Logs a lasting problem once.
class Complaint {
 public:
  void raise(const std::string& problem) {
    if (std::exchange(current_, problem) != problem) log::warn("{}", problem);
  }
  void clear() { current_.clear(); }

 private:
  std::string current_;
};

class Agent {
 public:
  Agent(const engine::Context& context, const Source& source, const AgentOptions& options)
      : policy_(context.policy),
        context_{context.client, context.discovery, context.clock, policy_, context.stop},
        options_(options),
        traits_(engine::traitsOf(source)),
        reconciler_(traits_, engine::Mode::Agent),
        watch_(context.client, policy_.set, inbox_),
        poller_(source, options.interval, inbox_, metrics_) {
    if (!options.listen.empty()) server_.emplace(options, metrics_, [this] { poller_.trigger(); });
  }

  void run() {
    log::info("following {} as the set {}", traits_.description, policy_.set.text());
    for (TimePoint wake = engine::kAtOnce; !context_.stop.stop_requested();) {
      read(inbox_.take(wake, context_.stop));
      try {
        wake = turn();
      } catch (const Cancelled&) {
        wake = now() + 100ms;  // The term or the agent has ended.
      }
      metrics_.setApiErrors(context_.client.failures());
    }
  }

 private:
  [[nodiscard]] TimePoint now() const { return context_.clock.now(); }

  void read(Mail mail) {
    if (mail.revision) {
      if (!mail.revision->commit.empty()) log::info("new revision {}", mail.revision->commit);
      metrics_.setRevision(mail.revision->commit);
      reconciler_.setRevision(std::move(*mail.revision));
      passSchedule_.restart();
    }
    if (mail.refusal) reconciler_.refuse(mail.refusal->revision(), mail.refusal->what());
    if (mail.fetchError) reconciler_.setFetchError(*mail.fetchError);
    sourceFailed_ = sourceFailed_ || mail.refusal || mail.fetchError;
    for (const auto& [scope, present] : mail.listings)
      reconciler_.ledger().noticeListing(scope.resource, scope.ns, present);
    for (const auto& [id, fingerprint] : mail.sightings) reconciler_.ledger().notice(id, fingerprint);
  }

  /// Does what is due, and returns when to look again.
  TimePoint turn() {
    // Only a source that can be read may take the set from another: a mistyped ref must not oust a leader.
    if (!elector_ && (reconciler_.revision() != nullptr || (metrics_.ready() && traits_.isGit))) {
      elector_.emplace(context_.client, policy_.set, podNameOf(options_), identity(),
                       [this] { inbox_.post(); });
    }
    if (policy_.wiring.setsBundle && now() >= bundleDue_) refreshBundle();
    TimePoint wake = now() + 1s;
    const std::optional<std::stop_token> term = elector_ ? elector_->term() : std::nullopt;
    metrics_.setLeading(term.has_value());
    if (term) {
      wake = std::min(wake, lead(*term));
    } else if (std::exchange(term_, std::nullopt)) {
      watch_.pause();
      metrics_.setObjects({});
    }
    if (!metrics_.ready() && now() >= readinessDue_) checkReadiness(term.has_value());
    if (!metrics_.ready()) wake = std::min(wake, readinessDue_);
    return policy_.wiring.setsBundle ? std::min(wake, bundleDue_) : wake;
  }

  [[nodiscard]] std::string identity() const {
    return engine::sourceIdentity(traits_,
                                  reconciler_.revision() != nullptr ? *reconciler_.revision() : Revision());
  }

  TimePoint lead(const std::stop_token& term) {
    if (std::exchange(term_, term) != term) {
      resyncDue_ = engine::kAtOnce;
      passSchedule_.restart();
    }
    if (now() >= resyncDue_) {
      reconciler_.resync();
      resyncDue_ = now() + options_.resync;
    }
    const auto due = [&] {
      return passSchedule_.due() == engine::kNever ? reconciler_.nextDue() : passSchedule_.due();
    };
    if (due() <= now()) pass(term);
    watch_.follow(reconciler_.ledger());
    return std::min(due(), resyncDue_);
  }

  void pass(const std::stop_token& term) {
    std::stop_source stop;
    const std::stop_callback onLoss(term, [&] { stop.request_stop(); });
    const std::stop_callback onShutdown(context_.stop, [&] { stop.request_stop(); });
    const TimePoint began = now();
    plan::Outcome outcome;
    try {
      reconciler_.pass(context_.until(stop.get_token()),
                       {.beforeWriting = [&] { elector_->confirm(stop.get_token()); },
                        .onCrdsServed = [&] { becomeReady(); }});
      passProblem_.clear();
    } catch (const Cancelled&) {
      throw;
    } catch (const RemoteError& error) {
      outcome = plan::Outcome::failed(error);
    } catch (const std::exception& error) {
      outcome = plan::Outcome::failed(error.what(), Retry::Later);
    }
    if (outcome.retry) {
      passProblem_.raise(outcome.message);
      outcome.retry = Retry::Soon;
    }
    passSchedule_.after(outcome, engine::Mode::Agent, now());
    metrics_.countPass(outcome.retry          ? "error"
                       : reconciler_.inSync() ? "success"
                                              : "incomplete",
                       now() - began);
    publish();
    malloc_trim(0);  // A pass over large CRDs frees megabytes that glibc would keep.
  }

  void publish() {
    const Report report = reconciler_.report(policy_);
    std::map<State, std::size_t> counts;
    for (const ObjectReport& object : report.objects) ++counts[object.state];
    metrics_.setObjects(counts);
    for (const std::string& warning : report.warnings) {
      if (!contains(warnings_, warning)) log::warn("{}", warning);
    }
    warnings_ = report.warnings;
  }

  void refreshBundle() {
    const Deadline deadline(kSideRequestTimeout, context_.stop);
    try {
      const std::string bundle = engine::readWebhookBundle(context_.until(deadline.token()));
      if (std::exchange(policy_.wiring.bundle, bundle) != bundle) reconciler_.rewire();
      bundleProblem_.clear();
      bundleDue_ = now() + options_.interval;
    } catch (const Error& error) {
      throwIfStopped(context_.stop);
      bundleProblem_.raise(std::string("the webhook's CA bundle stays as it is: ") + error.what());
      bundleDue_ = now() + std::min<Duration>(options_.interval, 5s);
    }
  }

  void checkReadiness(bool leading) {
    const Deadline deadline(kSideRequestTimeout, context_.stop);
    const engine::Context context = context_.until(deadline.token());
    const Revision* revision = reconciler_.revision();
    const bool mayFallBack =
        (traits_.isGit || revision != nullptr) && (sourceFailed_ || now() >= started_ + kStartupGrace);
    try {
      // A leader learns it from its own passes.
      if ((!leading && revision != nullptr && revisionIsServed(context, *revision)) ||
          (mayFallBack && wasServedBefore(context, identity()))) {
        becomeReady();
      }
    } catch (const Error& error) {
      throwIfStopped(context_.stop);
      readinessProblem_.raise(std::string("not ready: ") + error.what());
    }
    readinessDue_ = now() + readinessPolling_.next();
  }

  void becomeReady() {
    if (!metrics_.ready()) log::info("ready: the source's CRDs are served");
    metrics_.setReady();
  }

  plan::Policy policy_;
  engine::Context context_;
  const AgentOptions& options_;
  engine::SourceTraits traits_;
  engine::Reconciler reconciler_;
  TimePoint started_ = now();
  TimePoint resyncDue_ = engine::kAtOnce;
  TimePoint bundleDue_ = engine::kAtOnce;
  TimePoint readinessDue_ = started_ + kReadinessCheckEvery;
  Backoff readinessPolling_{kReadinessCheckEvery, 5s};
  engine::RetrySchedule passSchedule_;
  std::optional<std::stop_token> term_;
  bool sourceFailed_ = false;
  std::vector<std::string> warnings_;
  Complaint passProblem_;
  Complaint bundleProblem_;
  Complaint readinessProblem_;

  // The threads come last, so that they end first. The Lease is released before anything slow.
  Metrics metrics_;
  Inbox inbox_;
  DriftWatch watch_;
  Poller poller_;
  std::optional<ProbeServer> server_;
  std::optional<Elector> elector_;
};

}  // namespace

void run(const engine::Context& context, const Source& source, const AgentOptions& options) {
  if (options.interval <= 0s || options.resync <= 0s)
    throw Error("--interval and --resync must be longer than 0");
  if (!options.hookSecretFile.empty() && options.listen.empty())
    throw Error("--hook-secret-file needs --listen");
  Agent(context, source, options).run();
}

}  // namespace crdsync::agent
