#include "sync/turn.h"

#include <fmt/format.h>

#include "core/backoff.h"
#include "core/log.h"
#include "sync/lease.h"

namespace crdsync::sync {
namespace {

// An admission webhook that stays down must not hold up the CRDs that it may need.
constexpr int kServerErrorsBorne = 3;

std::string holderOf(const Json& lease) { return stringAt(lease, "spec", "holderIdentity"); }

}  // namespace

Turn::Turn(const Context& context, kube::Writer writer)
    : context_(context), writer_(std::move(writer)), identity_(newRunIdentity()) {}

Turn::~Turn() {
  renewer_ = {};
  if (claimed_) release();
}

void Turn::run(const std::function<void(const Context&, Start)>& work) {
  if (refusal_ && refusal_->retry() == Retry::Soon) refusal_.reset();
  while (true) {
    if (lost_.stop_requested()) take();
    std::stop_source stop;
    try {
      const std::stop_callback onLoss(lost_.get_token(), [&] { stop.request_stop(); });
      const std::stop_callback onEnd(context_.stop, [&] { stop.request_stop(); });
      work(context_.until(stop.get_token()), std::exchange(start_, Start::Continuing));
      return;
    } catch (const Needed&) {
      take();
    } catch (const Cancelled&) {
      if (context_.stop.stop_requested() || !lost_.stop_requested()) throw;
      log::warn("the Lease was lost; starting again once this run holds the Lease again");
    }
  }
}

void Turn::require() {
  if (refusal_) return;
  if (!holding()) throw Needed();
  // The process may have been suspended, along with the thread that renews.
  if (context_.clock.now() > termEnd_.load()) lost_.request_stop();
  throwIfStopped(lost_.get_token());
}

void Turn::take() {
  renewer_ = {};
  lost_ = {};
  start_ = std::max(start_, Start::Anew);
  try {
    acquire();
    renewer_ = std::jthread([this](const std::stop_token& stop) { keepRenewing(stop); });
  } catch (const kube::ApiError& error) {
    const bool staysDown = error.code() == 500 && ++serverErrors_ >= kServerErrorsBorne;
    if (error.code() == 401 || (error.retry() == Retry::Soon && !staysDown)) throw;
    const SetId& set = context_.policy.set;
    // Its namespace may be part of the source.
    refusal_.emplace(
        fmt::format("the Lease {}/{} can't be taken: {}", set.ns, set.objectName(), error.what()),
        error.objectNotFound() ? Retry::Soon : Retry::Later);
  }
  context_.reader.dropListAhead();
}

void Turn::acquire() {
  Backoff polling(Duration(50), Duration(500));
  std::string seenVersion;
  TimePoint seenAt;
  std::string awaited;
  try {
    for (;; context_.clock.sleepFor(polling.next(), context_.stop)) {
      Json lease = context_.reader.get(leasePath(context_.policy.set), context_.stop).value_or(nullptr);
      const std::string holder = holderOf(lease);
      const bool someoneElses = !holder.empty() && holder != identity_;
      // By our own clock, since the holder's may differ.
      if (const std::string& version = stringAt(lease, "metadata", "resourceVersion");
          std::exchange(seenVersion, version) != version)
        seenAt = context_.clock.now();
      if (someoneElses) start_ = Start::AfterOthers;
      if (someoneElses && isRun(holder) && !isEndedRun(holder) &&
          context_.clock.now() < seenAt + kLeaseDuration) {
        if (std::exchange(awaited, holder).empty())
          log::info("waiting for another run of the set: {}", holder);
        continue;
      }
      try {
        claim(std::move(lease), context_.stop);
      } catch (const kube::ApiError& error) {
        if (error.code() != 409) throw;
        start_ = Start::AfterOthers;
        continue;
      }
      if (someoneElses && !isRun(holder)) {
        log::info("the agent {} stands by until this run ends", holder);
        context_.clock.sleepFor(kOustedLeaderStops, context_.stop);
      }
      return;
    }
  } catch (const Cancelled&) {
    if (awaited.empty()) throw;
    throw RemoteError("another run of the set holds its Lease: " + awaited, Retry::Soon);
  }
}

void Turn::claim(Json lease, const std::stop_token& stop) {
  const TimePoint began = context_.clock.now();
  renewLease(lease, identity_);
  claimed_ = true;  // Even if the reply is lost.
  storeLease(writer_, context_.policy.set, std::move(lease), stop);
  termEnd_ = began + kTermAfterRenewal;
}

void Turn::keepRenewing(const std::stop_token& stop) {
  TimePoint due = termEnd_.load() - kTermAfterRenewal + kRenewEvery;
  while (waitUntil(due, stop)) {
    const auto left = std::chrono::ceil<Duration>(termEnd_.load() - context_.clock.now());
    if (left <= Duration()) break;
    try {
      const Deadline deadline(std::min<Duration>(left, kHoldersPatience), stop);
      Json lease = context_.reader.get(leasePath(context_.policy.set), deadline.token()).value_or(nullptr);
      if (holderOf(lease) != identity_) break;
      claim(std::move(lease), deadline.token());
      due = context_.clock.now() + kRenewEvery;
    } catch (const Error& error) {
      log::debug("the Lease was not renewed: {}", error.what());
      due = context_.clock.now() + Duration(250);
    }
  }
  if (!stop.stop_requested()) lost_.request_stop();
}

void Turn::release() {
  // After a signal, the process has little time left.
  const Deadline deadline(context_.stop.stop_requested() ? Duration(1000) : Duration(kHoldersPatience));
  const std::string path = leasePath(context_.policy.set);
  try {
    Json lease = context_.reader.get(path, deadline.token()).value_or(nullptr);
    if (holderOf(lease) != identity_) return;
    lease["spec"]["holderIdentity"] = "";
    lease = storeLease(writer_, context_.policy.set, std::move(lease), deadline.token());
    if (retired_ && at(lease, "metadata", "annotations").empty())
      writer_.remove(path, {{"resourceVersion", at(lease, "metadata", "resourceVersion")}}, deadline.token());
  } catch (const Error& error) {
    log::debug("the Lease is left as it is: {}", error.what());
  }
}

}  // namespace crdsync::sync
