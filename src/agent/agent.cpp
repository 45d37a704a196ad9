#include "agent/agent.h"

#include <malloc.h>

#include "agent/candidacy.h"
#include "agent/drift_watch.h"
#include "agent/elector.h"
#include "agent/poller.h"
#include "agent/probe_server.h"
#include "agent/readiness_gate.h"
#include "agent/repair_lane.h"
#include "engine/reconciler.h"
#include "engine/webhook_ca.h"

namespace crdsync::agent {
namespace {

using namespace std::chrono_literals;

constexpr Duration kBundleTimeout = 10s;

class Agent {
 public:
  Agent(const engine::Context& context, const Source& source, const AgentOptions& options)
      : policy_(context.policy),
        context_{context.client, context.discovery, context.clock, policy_, context.stop},
        options_(options),
        traits_(engine::traitsOf(source)),
        settings_(settingsOf(source, policy_.options)),
        reconciler_(traits_, engine::Mode::Agent),
        watch_(context.client, policy_.set, inbox_, repairs_),
        poller_(engine::Feed(source, policy_.options), options.interval, inbox_, metrics_) {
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
      } catch (const RemoteError& error) {
        passProblem_.raise(error.what());
        wake = now() + 1s;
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
      if (elector_) elector_->setLatestSource(identity());
    }
    if (mail.refusal) reconciler_.refuse(mail.refusal->revision(), mail.refusal->what());
    if (mail.fetchError) reconciler_.setFetchError(*mail.fetchError);
    if (mail.refusal || mail.fetchError) gate_.noteSourceFailure();
    polledAt_ = mail.polledAt.value_or(polledAt_);
    for (const auto& [scope, present] : mail.listings)
      reconciler_.ledger().noticeListing(scope.resource, scope.ns, present);
    for (const auto& [id, fingerprint] : mail.sightings) reconciler_.ledger().notice(id, fingerprint);
  }

  /// Does what is due, and returns when to look again.
  TimePoint turn() {
    // Only a source that can be read may take the set from another: a mistyped ref must not oust a leader.
    if (!elector_ && (reconciler_.revision() != nullptr || (metrics_.ready() && traits_.isGit))) {
      if (reconciler_.revision() != nullptr) ensureOwnNamespace(context_, *reconciler_.revision());
      elector_.emplace(context_.client, policy_.set, podNameOf(options_), identity(),
                       [this] { inbox_.post(); });
      if (metrics_.ready()) elector_->markServed();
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
    if (!metrics_.ready() && now() >= gate_.due() && gate_.check(context_, reconciler_.revision(), role()))
      becomeReady();
    if (!metrics_.ready()) wake = std::min(wake, gate_.due());
    return policy_.wiring.setsBundle ? std::min(wake, bundleDue_) : wake;
  }

  [[nodiscard]] std::string identity() const {
    return settings_ + engine::sourceIdentity(
                           traits_, reconciler_.revision() != nullptr ? *reconciler_.revision() : Revision());
  }

  [[nodiscard]] Role role() const {
    if (term_) return Role::Leader;
    return elector_ && elector_->superseded() ? Role::Superseded : Role::Standby;
  }

  TimePoint lead(const std::stop_token& term) {
    if (std::exchange(term_, term) != term) {
      resyncDue_ = engine::kAtOnce;
      passSchedule_.restart();
      termBegan_ = now();
      caughtUp_ = false;
      poller_.pollNow();
    }
    caughtUp_ = caughtUp_ || hasCaughtUp();
    if (!caughtUp_) return now() + (now() < termBegan_ + 1s ? 20ms : 1s);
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

  /// The last leader may have seen commits that we have not. Applying ours would undo them.
  bool hasCaughtUp() {
    const Revision* revision = reconciler_.revision();
    if (!traits_.isGit || revision == nullptr || (polledAt_ >= termBegan_ && !reconciler_.isRefusing()))
      return true;
    engine::RecordStore store;
    store.load(context_);
    const plan::Record* record = store.record();
    if (record != nullptr &&
        (record->source != traits_.description || record->enforcedRevision == revision->commit))
      return true;
    if (now() > termBegan_ + 3s)
      passProblem_.raise(
          "writing nothing until the source can be read: the set is at a revision that this agent has not "
          "seen");
    return false;
  }

  void pass(const std::stop_token& term) {
    std::stop_source stop;
    const std::stop_callback onLoss(term, [&] { stop.request_stop(); });
    const std::stop_callback onShutdown(context_.stop, [&] { stop.request_stop(); });
    const TimePoint began = now();
    plan::Outcome outcome;
    try {
      reconciler_.pass(
          context_.until(stop.get_token()),
          {.beforeWriting = [&] { elector_->confirm(stop.get_token()); },
           .onCrdsServed = [&] { becomeReady(); },
           .duringPass = [&](const engine::Locations& source) { return openRepairLane(source); }});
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

  std::shared_ptr<RepairLane> openRepairLane(const engine::Locations& source) {
    return std::make_shared<RepairLane>(context_, source, reconciler_.ledger(),
                                        reconciler_.revision()->commit, repairs_,
                                        [this](const std::stop_token& stop) { elector_->confirm(stop); });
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
    const Deadline deadline(kBundleTimeout, context_.stop);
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

  void becomeReady() {
    if (!metrics_.ready()) log::info("ready: the source's CRDs are served");
    metrics_.setReady();
    if (elector_) elector_->markServed();
  }

  plan::Policy policy_;
  engine::Context context_;
  const AgentOptions& options_;
  engine::SourceTraits traits_;
  std::string settings_;
  engine::Reconciler reconciler_;
  ReadinessGate gate_{traits_, now()};
  TimePoint resyncDue_ = engine::kAtOnce;
  TimePoint bundleDue_ = engine::kAtOnce;
  engine::RetrySchedule passSchedule_;
  std::optional<std::stop_token> term_;
  TimePoint termBegan_;
  TimePoint polledAt_;
  bool caughtUp_ = false;
  std::vector<std::string> warnings_;
  Complaint passProblem_;
  Complaint bundleProblem_;

  // The threads come last, so that they end first. The Lease is released before anything slow.
  Metrics metrics_;
  Inbox inbox_;
  Inbox repairs_;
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
