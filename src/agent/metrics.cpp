#include "agent/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <set>
#include <utility>

#include "sync/incidents.h"

namespace crdsync::agent {

struct Metrics::Series {
  prometheus::Family<prometheus::Counter>& counter(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }
  prometheus::Family<prometheus::Gauge>& gauge(const char* name, const char* help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
  }

  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& passes =
      counter("crdsync_passes_total", "Reconcile passes, by result.");
  prometheus::Histogram& duration =
      prometheus::BuildHistogram()
          .Name("crdsync_pass_duration_seconds")
          .Help("How long passes take.")
          .Register(registry)
          .Add({}, prometheus::Histogram::BucketBoundaries{0.01, 0.05, 0.25, 1, 5, 30, 120});
  prometheus::Counter& gitErrors =
      counter("crdsync_git_errors_total", "Polls that could not read the source.").Add({});
  prometheus::Counter& apiErrors =
      counter("crdsync_api_errors_total", "Requests to the API server that failed.").Add({});
  prometheus::Family<prometheus::Counter>& incidents =
      counter("crdsync_incidents_total",
              "Harmful changes that others made to the set's objects or record, by reason.");
  prometheus::Gauge& recordFailing =
      gauge("crdsync_record_failing", "1 while the leader can't read or write the set's record.").Add({});
  prometheus::Family<prometheus::Gauge>& objects =
      gauge("crdsync_objects", "The set's objects, by state. Only the leader counts them.");
  prometheus::Family<prometheus::Gauge>& blocked =
      gauge("crdsync_crd_blocked", "1 for each CRD that is held or has failed.");
  std::set<prometheus::Gauge*> blockedNow;
  prometheus::Family<prometheus::Gauge>& revisions =
      gauge("crdsync_revision_info", "The commit that the agent keeps applied.");
  prometheus::Gauge& lastSuccess =
      gauge("crdsync_last_success_timestamp_seconds", "When a pass last ended with everything Ready.")
          .Add({});
  prometheus::Gauge& leading = gauge("crdsync_leader", "1 while this agent holds the Lease.").Add({});
  prometheus::Gauge& ready = gauge("crdsync_ready", "1 once the source's CRDs are served.").Add({});
  prometheus::Gauge* revision = nullptr;
};

Metrics::Metrics() : series_(std::make_unique<Series>()) {
  for (const char* result : {"success", "incomplete", "error"}) series_->passes.Add({{"result", result}});
  for (const char* reason : sync::Incidents::kReasons) series_->incidents.Add({{"reason", reason}});
  setObjects({});
}

Metrics::~Metrics() = default;

void Metrics::countPass(const std::string& result, std::chrono::duration<double> took) {
  series_->passes.Add({{"result", result}}).Increment();
  series_->duration.Observe(took.count());
  if (result == "success") series_->lastSuccess.SetToCurrentTime();
}

void Metrics::countGitError() { series_->gitErrors.Increment(); }

void Metrics::countIncident(const std::string& reason) {
  series_->incidents.Add({{"reason", reason}}).Increment();
}

void Metrics::setRecordUsable(bool usable) { series_->recordFailing.Set(usable ? 0 : 1); }

void Metrics::setApiErrors(std::uint64_t total) {
  series_->apiErrors.Increment(static_cast<double>(total) - series_->apiErrors.Value());
}

void Metrics::setObjects(const std::vector<ObjectReport>& objects) {
  for (const State state : {State::Ready, State::Pending, State::Held, State::Failed}) {
    const auto count = std::ranges::count(objects, state, &ObjectReport::state);
    series_->objects.Add({{"state", std::string(toString(state))}}).Set(static_cast<double>(count));
  }
  std::set<prometheus::Gauge*> blocked;
  for (const ObjectReport& object : objects) {
    if (!isCrd(object) || (object.state != State::Held && object.state != State::Failed)) continue;
    prometheus::Gauge& gauge =
        series_->blocked.Add({{"crd", object.name}, {"state", std::string(toString(object.state))}});
    gauge.Set(1);
    blocked.insert(&gauge);
  }
  for (prometheus::Gauge* earlier : std::exchange(series_->blockedNow, blocked)) {
    if (!blocked.contains(earlier)) series_->blocked.Remove(earlier);
  }
}

void Metrics::setRevision(const std::string& commit) {
  prometheus::Gauge& current = series_->revisions.Add({{"revision", commit}});
  current.Set(1);
  prometheus::Gauge* previous = std::exchange(series_->revision, &current);
  if (previous != nullptr && previous != &current) series_->revisions.Remove(previous);
}

void Metrics::setLeading(bool leading) { series_->leading.Set(leading ? 1 : 0); }

void Metrics::setReady() { series_->ready.Set(1); }

bool Metrics::ready() const { return series_->ready.Value() > 0; }

std::string Metrics::exposition() const {
  return prometheus::TextSerializer().Serialize(series_->registry.Collect());
}

}  // namespace crdsync::agent
