#include "guard/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace crdsync::guard {

struct Metrics::Series {
  template <class Metric>
  prometheus::Family<Metric>& family(prometheus::detail::Builder<Metric> builder, const std::string& name,
                                     const char* help) {
    return builder.Name("crdsync_guard_" + name).Help(help).Register(registry);
  }
  prometheus::Counter& reviewsWith(const char* result, bool dryRun) {
    return reviews.Add({{"result", result}, {"dry_run", dryRun ? "true" : "false"}});
  }

  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& reviews =
      family(prometheus::BuildCounter(), "reviews_total", "Requests to change or delete a CRD, by result.");
  prometheus::Histogram& duration =
      family(prometheus::BuildHistogram(), "review_duration_seconds", "How long an answer takes.")
          .Add({}, prometheus::Histogram::BucketBoundaries{0.01, 0.1, 0.5, 2, 10, 30});
  prometheus::Counter& backups = family(prometheus::BuildCounter(), "backups_total",
                                        "Backups made before an accepted change or a confirmed deletion.")
                                     .Add({});
  prometheus::Gauge& running =
      family(prometheus::BuildGauge(), "checks_running", "Checks that are listing or saving objects.")
          .Add({});
  prometheus::Gauge& expiry = family(prometheus::BuildGauge(), "certificate_expiry_timestamp_seconds",
                                     "When the certificate in use expires.")
                                  .Add({});
};

Metrics::Metrics() : series_(std::make_unique<Series>()) {
  for (const char* result : {"admitted", "denied", "deferred"}) {
    for (const bool dryRun : {false, true}) series_->reviewsWith(result, dryRun);
  }
}

Metrics::~Metrics() = default;

void Metrics::countReview(const Decision& decision, bool dryRun, std::chrono::duration<double> took) {
  series_->reviewsWith(decision.denial.empty() ? "admitted"
                       : decision.isFinal      ? "denied"
                                               : "deferred",
                       dryRun)
      .Increment();
  series_->duration.Observe(took.count());
}

void Metrics::countBackup() { series_->backups.Increment(); }

void Metrics::setChecksRunning(std::size_t count) { series_->running.Set(static_cast<double>(count)); }

void Metrics::setCertificateExpiry(std::chrono::system_clock::time_point expiry) {
  series_->expiry.Set(std::chrono::duration<double>(expiry.time_since_epoch()).count());
}

std::string Metrics::exposition() const {
  return prometheus::TextSerializer().Serialize(series_->registry.Collect());
}

}  // namespace crdsync::guard
