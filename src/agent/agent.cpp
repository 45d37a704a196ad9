#include "agent/agent.h"

#include <malloc.h>

#include "agent/drift_watch.h"
#include "agent/elector.h"
#include "agent/hold_watch.h"
#include "agent/identity.h"
#include "agent/poller.h"
#include "agent/probe_server.h"
#include "agent/readiness_gate.h"
#include "agent/repair_lane.h"
#include "set/webhook_ca.h"
#include "sync/cluster_rendering.h"
#include "sync/reconciler.h"

namespace crdsync::agent {
namespace {

using namespace std::chrono_literals;

constexpr Duration kBundleTimeout = 10s;

/// A stop token that either of two others triggers.
class EitherStop {
 public:
  EitherStop(const std::stop_token& first, const std::stop_token& second)
      : onFirst_(first, [this] { source_.request_stop(); }),
        onSecond_(second, [this] { source_.request_stop(); }) {}

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::stop_callback<std::function<void()>> onFirst_;
  std::stop_callback<std::function<void()>> onSecond_;
};

class Agent {
 public:
  Agent(const Context& context, kube::Writer writer, const Source& source, const AgentOptions& options)
      : policy_(context.policy),
        context_{context.reader, context.discovery, context.clock, policy_, context.stop},
        options_(options),
        leaseWriter_(writer),
        executor_(std::move(writer)),
        traits_(source::traitsOf(source)),
        settings_(settingsOf(source, policy_.options)),
        reconciler_(executor_, traits_, sync::Mode::Agent),
        watch_(context.reader, policy_.set, inbox_, repairs_),
        poller_(source::RevisionReader(source, policy_.options, sync::renderingFor(context_),
                                       source::RevisionReader::Purpose::Applying),
                options.interval, inbox_, metrics_) {
    if (!options.listen.empty()) server_ = serveProbes(options, metrics_, [this] { poller_.trigger(); });
  }
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent() { reconciler_.endMigrations(); }  // Nothing may write once the Lease is released.

  void run() {
    log::info("following {} as the set {}", traits_.description, policy_.set.text());
    for (TimePoint wake = sync::kAtOnce; !context_.stop.stop_requested();) {
      read(inbox_.take(wake, context_.stop));
      try {
        wake = turn();
      } catch (const Cancelled&) {
        wake = now() + 100ms;  // The term or the agent has ended.
      } catch (const RemoteError& error) {
        passProblem_.raise(error.what());
        wake = now() + 1s;
      }
      metrics_.setApiErrors(context_.reader.failures());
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
      reconciler_.queue().noticeListing(scope.resource, scope.ns, present);
    for (const auto& [id, fingerprint] : mail.sightings) reconciler_.queue().notice(id, fingerprint);
  }

  /// Does what is due, and returns when to look again.
  TimePoint turn() {
    // Only a source that can be read may take the set from another: a mistyped ref must not oust a leader.
    if (!elector_ && (reconciler_.revision() != nullptr || (metrics_.ready() && traits_.hasRevisions))) {
      if (reconciler_.revision() != nullptr) ensureOwnNamespace(*reconciler_.revision());
      elector_.emplace(context_.reader, leaseWriter_, policy_.set, podNameOf(options_), identity(),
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
      holds_.pause();
      metrics_.setObjects({});
      metrics_.setRecordUsable(true);
    }
    if (!metrics_.ready() && now() >= gate_.due() && gate_.check(context_, reconciler_.revision(), role()))
      becomeReady();
    if (!metrics_.ready()) wake = std::min(wake, gate_.due());
    return policy_.wiring.setsBundle ? std::min(wake, bundleDue_) : wake;
  }

  /// The Lease needs the set's Namespace, which may be part of the source.
  void ensureOwnNamespace(const Revision& revision) {
    const ObjectId id{"", "Namespace", "", policy_.set.ns};
    const auto manifest = std::ranges::find(revision.manifests, id, &Manifest::id);
    if (manifest == revision.manifests.end()) return;
    // Without the Lease, nothing that exists may be changed.
    Policy ifAbsent = policy_;
    ifAbsent.options.ifAbsent = true;
    const Context context{context_.reader, context_.discovery, context_.clock, ifAbsent, context_.stop};
    const Targets source{.objects = {{id, {*manifest, id, {{"", "v1"}, "namespaces", false}}}}};
    const sync::Pass pass =
        executor_.runPass(context, {.source = source, .commit = revision.commit, .due = source.all()});
    const Outcome& outcome = pass.results.steps.front().outcome;
    if (outcome.retry == Retry::Soon || (outcome.retry && pass.plan.steps.front().writes))
      throw RemoteError(outcome.message, *outcome.retry);
  }

  [[nodiscard]] std::string identity() const {
    return settings_ + source::sourceIdentity(
                           traits_, reconciler_.revision() != nullptr ? *reconciler_.revision() : Revision());
  }

  [[nodiscard]] Role role() const {
    if (term_) return Role::Leader;
    return elector_ && elector_->superseded() ? Role::Superseded : Role::Standby;
  }

  TimePoint lead(const std::stop_token& term) {
    if (std::exchange(term_, term) != term) {
      whileLeading_.emplace(term, context_.stop);
      resyncDue_ = sync::kAtOnce;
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
      return passSchedule_.due() == sync::kNever ? reconciler_.nextDue() : passSchedule_.due();
    };
    if (due() <= now()) pass(whileLeading_->token());
    watch_.follow(reconciler_.queue());
    const TimePoint holdsDue = holds_.follow(reconciler_.queue());
    return std::min({due(), resyncDue_, holdsDue});
  }

  /// The last leader may have seen commits that we have not. Applying ours would undo them.
  bool hasCaughtUp() {
    const Revision* revision = reconciler_.revision();
    if (!traits_.hasRevisions || revision == nullptr ||
        (polledAt_ >= termBegan_ && !reconciler_.isRefusing()))
      return true;
    sync::RecordStore store;
    store.load(context_);
    const Record* record = store.record();
    if (record != nullptr &&
        (record->source != traits_.description || record->enforcedRevision == revision->commit))
      return true;
    if (now() > termBegan_ + 3s)
      passProblem_.raise(
          "writing nothing until the source can be read: the set is at a revision that this agent has not "
          "seen");
    return false;
  }

  void pass(const std::stop_token& stop) {
    const TimePoint began = now();
    Outcome outcome;
    try {
      reconciler_.pass(context_.until(stop),
                       {.beforeWriting = [&] { elector_->confirm(stop); },
                        .onCrdsServed = [&] { becomeReady(); },
                        .duringPass = [&](const Targets& source) { return openRepairLane(source); },
                        .commitWaits = [&] { return inbox_.hasRevision(); }});
      passProblem_.clear();
    } catch (const Cancelled&) {
      throw;
    } catch (const RemoteError& error) {
      outcome = Outcome::failed(error);
    } catch (const std::exception& error) {
      outcome = Outcome::failed(error.what(), Retry::Later);
    }
    if (outcome.retry) {
      passProblem_.raise(outcome.message);
      outcome.retry = Retry::Soon;
    }
    passSchedule_.after(outcome, sync::Mode::Agent, now());
    metrics_.countPass(outcome.retry          ? "error"
                       : reconciler_.inSync() ? "success"
                                              : "incomplete",
                       now() - began);
    publish();
    malloc_trim(0);  // A pass over large CRDs frees megabytes that glibc would keep.
  }

  std::shared_ptr<RepairLane> openRepairLane(const Targets& source) {
    return std::make_shared<RepairLane>(context_, executor_, source, reconciler_.queue(),
                                        reconciler_.revision()->commit, repairs_,
                                        [this](const std::stop_token& stop) { elector_->confirm(stop); });
  }

  void publish() {
    const Report report = reconciler_.report(policy_);
    metrics_.setObjects(report.objects);
    metrics_.setRecordUsable(reconciler_.recordIsSound());
    for (const std::string& reason : reconciler_.incidents().take()) metrics_.countIncident(reason);
    for (const std::string& warning : report.warnings) {
      if (!contains(warnings_, warning)) log::warn("{}", warning);
    }
    warnings_ = report.warnings;
  }

  void refreshBundle() {
    const Deadline deadline(kBundleTimeout, context_.stop);
    try {
      const std::string bundle = readWebhookBundle(context_.until(deadline.token()));
      if (std::exchange(policy_.wiring.bundle, bundle) != bundle) reconciler_.rewire();
      bundleProblem_.clear();
      bundleDue_ = now() + options_.interval;
    } catch (const Error& error) {
      throwIfStopped(context_.stop);
      bundleProblem_.raise(
          std::string(
              "the conversion webhook's CA bundle could not be read, so the CRDs keep their current one: ") +
          error.what());
      bundleDue_ = now() + std::min<Duration>(options_.interval, 5s);
    }
  }

  void becomeReady() {
    if (!metrics_.ready()) log::info("ready: the source's CRDs are served");
    metrics_.setReady();
    if (elector_) elector_->markServed();
  }

  Policy policy_;
  Context context_;
  const AgentOptions& options_;
  kube::Writer leaseWriter_;
  sync::Executor executor_;
  source::SourceTraits traits_;
  std::string settings_;
  sync::Reconciler reconciler_;
  ReadinessGate gate_{traits_, now()};
  TimePoint resyncDue_ = sync::kAtOnce;
  TimePoint bundleDue_ = sync::kAtOnce;
  sync::RetrySchedule passSchedule_;
  std::optional<std::stop_token> term_;
  std::optional<EitherStop> whileLeading_;
  TimePoint termBegan_;
  TimePoint polledAt_;
  bool caughtUp_ = false;
  std::vector<std::string> warnings_;
  LastingProblem passProblem_;
  LastingProblem bundleProblem_;

  // The threads come last, so that they end first. The Lease is released before anything slow.
  Metrics metrics_;
  Inbox inbox_;
  Inbox repairs_;
  DriftWatch watch_;
  HoldWatch holds_{context_, inbox_};
  Poller poller_;
  std::unique_ptr<http::Server> server_;
  std::optional<Elector> elector_;
};

}  // namespace

void run(const Context& context, kube::Writer writer, const Source& source, const AgentOptions& options) {
  if (options.interval <= 0s || options.resync <= 0s)
    throw Error("--interval and --resync must be longer than 0");
  if (!options.hookSecretFile.empty() && options.listen.empty())
    throw Error("--hook-secret-file needs --listen");
  Agent(context, std::move(writer), source, options).run();
}

}  // namespace crdsync::agent
