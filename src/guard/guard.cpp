#include "guard/guard.h"

#include <malloc.h>
#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "core/backoff.h"
#include "core/input_limits.h"
#include "core/log.h"
#include "guard/docket.h"
#include "guard/identity.h"
#include "guard/metrics.h"
#include "kube/certificates.h"
#include "sync/events.h"
#include "sync/pass_backups.h"

namespace crdsync::guard {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kValidatePath = "/validate/";
// Twice the 3 MiB that the API server takes, and what it adds.
constexpr std::size_t kLargestReview = 8 * limits::kMiB;
// Beside those that wait for the docket, for the requests that need no objects.
constexpr std::size_t kSpareWorkers = 4;
constexpr Duration kUpkeepInterval = 5s;
constexpr Duration kEventPatience = 300ms;

/// The API server says how long it will wait. A fifth of that, up to 2 s, is left for the way there and back.
Duration patienceOf(const http::Request& request) {
  std::string text;
  const Duration limit = RE2::PartialMatch(request.query, R"((?:^|&)timeout=(\d{1,5}m?s)(?:&|$))", &text)
                             ? parseDuration(text)
                             : 10s;
  return std::min<Duration>(limit, 30s) - std::min<Duration>(limit / 5, 2s);
}

/// Even with the token, nobody may have the guard read anything but the objects of a CRD.
void requireRealCrd(const Context& context, const schema::Crd& crd) {
  if (crd.name != crd.plural + "." + crd.group ||
      !context.reader.get(kube::Resource::crds().path("", crd.name), context.stop, kube::View::Metadata))
    throw Error("there is no such CRD");
}

class Guard {
 public:
  Guard(const Context& context, kube::Writer writer, const GuardOptions& options)
      : outer_(context),
        writer_(std::move(writer)),
        options_(options),
        identity_(options),
        means_{context.until(checks_.get_token()), writer_,
               [this](const backup::Notice& notice) { announce(notice); }} {}
  ~Guard() { checks_.request_stop(); }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;

  void run() {
    // The webhook configuration and the role may be applied a moment after the pod starts.
    for (Backoff backoff(100ms, 5s); !publish();) outer_.clock.sleepFor(backoff.next(), outer_.stop);
    http::Server server({.listen = options_.listen,
                         .keyPair = [this] { return identity_.keyPair(); },
                         .screen = std::bind_front(&Guard::screen, this),
                         .handle = std::bind_front(&Guard::answer, this),
                         .workers = Docket::kMostWaiting + kSpareWorkers,
                         .largestBody = kLargestReview});
    log::info("guarding CRDs on {}{}", options_.listen,
              options_.warnOnly ? ", but only with warnings: --warn-only denies nothing" : "");
    for (TimePoint due = systemClock().now(); waitUntil(due, outer_.stop);
         due = systemClock().now() + kUpkeepInterval)
      keepUp();
    server.drain(1s);
    checks_.request_stop();
    server.drain(300ms);
  }

 private:
  bool publish() {
    try {
      identity_.publish(outer_, writer_);
      lastFailure_.clear();
      return true;
    } catch (const Cancelled&) {
      return false;
    } catch (const Error& error) {
      if (std::exchange(lastFailure_, error.what()) != error.what())
        log::warn("the webhook configuration is not up to date: {}", error.what());
      return false;
    }
  }

  void keepUp() {
    publish();
    metrics_.setChecksRunning(docket_.tidy());
    try {
      if (const auto expiry = kube::lastExpiryIn(identity_.keyPair().certificate))
        metrics_.setCertificateExpiry(*expiry);
    } catch (const Error& error) {
      log::debug("{}", error.what());
    }
    malloc_trim(0);
  }

  std::optional<http::Reply> screen(const http::Request& request) const {
    if (!request.path.starts_with(kValidatePath) ||
        !identity_.isToken(request.path.substr(kValidatePath.size())))
      return http::answerProbe(request, "", [this] { return metrics_.exposition(); });
    return request.method == "POST" ? std::nullopt : std::optional(http::Reply{405, "use POST\n"});
  }

  http::Reply answer(http::Request request) {
    const TimePoint began = systemClock().now();
    Review review;
    try {
      review = Review::parse(std::exchange(request.body, {}));
    } catch (const Error& error) {
      return {400, std::string(error.what()) + "\n"};
    }
    const Review asked{.uid = review.uid, .dryRun = review.dryRun, .user = review.user};
    const ObjectId crd = ObjectId::ofCrd(stringAt(review.live, "metadata", "name"));
    const LiveState live{.uid = stringAt(review.live, "metadata", "uid")};
    const Decision decision =
        decideSafely([&] { return decide(std::move(review), began + patienceOf(request)); });
    metrics_.countReview(decision, asked.dryRun, systemClock().now() - began);
    if (!decision.denial.empty()) {
      log::warn("{} {} by {}: {}", options_.warnOnly ? "would deny" : "denied",
                asked.dryRun ? "a dry run" : "a write", asked.user, decision.denial);
      if (!asked.dryRun && decision.isFinal)
        sendEvent(crd, live, options_.warnOnly ? "WouldDeny" : "Denied", decision.denial);
    }
    return {200, responseTo(asked.uid, decision, options_.warnOnly), "application/json"};
  }

  Decision decide(Review review, TimePoint deadline) {
    if (review.live.is_null() || at(review.live, "spec") == at(review.proposed, "spec")) return {};
    const Deadline limit(std::chrono::duration_cast<Duration>(deadline - systemClock().now()),
                         means_.context.stop);
    const Context prompt = means_.context.until(limit.token());
    if (review.isJudgedAlready()) return decideOnOwnWrite(prompt, review);
    const bool dryRun = review.dryRun;
    const schema::Crd outline = schema::Crd::outline(review.live);
    std::unique_ptr<Inquiry> inquiry = review.proposed.is_null()
                                           ? inquireIntoDeletion(means_, std::move(review))
                                           : inquireIntoChange(means_, prompt, std::move(review));
    if (!inquiry->needsObjects()) return inquiry->decide(dryRun);
    requireRealCrd(prompt, outline);
    return docket_.decide(std::move(inquiry), dryRun, deadline, means_.context.stop);
  }

  void announce(const backup::Notice& notice) {
    if (!notice.note.name.empty()) metrics_.countBackup();
    sync::publishNotice(means_.context, writer_, notice);
  }

  void sendEvent(const ObjectId& crd, const LiveState& live, const std::string& reason,
                 const std::string& message) {
    const Deadline soon(kEventPatience, means_.context.stop);
    sync::Events events;
    events.warn(crd, "v1", live, reason, message);
    events.send(means_.context.until(soon.token()), writer_);
  }

  const Context& outer_;
  kube::Writer writer_;
  const GuardOptions& options_;
  Identity identity_;
  std::string lastFailure_;
  Metrics metrics_;
  std::stop_source checks_;  ///< Triggered a moment after `outer_.stop`, so that quick checks can finish.
  Means means_;
  Docket docket_;
};

}  // namespace

void run(const Context& context, kube::Writer writer, const GuardOptions& options) {
  try {
    Guard(context, std::move(writer), options).run();
  } catch (const Cancelled&) {
    log::info("stopped before it was ready");
  }
}

}  // namespace crdsync::guard
