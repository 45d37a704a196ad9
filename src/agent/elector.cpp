#include "agent/elector.h"

#include "core/encoding.h"
#include "core/log.h"

namespace crdsync::agent {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLookEvery = 1s;
constexpr Duration kReleaseTimeout = 700ms;

std::string shortDigest(const std::string& text) { return sha256Hex(text).substr(0, 10); }

}  // namespace

Elector::Elector(kube::Reader& reader, kube::Writer writer, SetId set, const std::string& podName,
                 const std::string& source, std::function<void()> onChange)
    : reader_(reader),
      writer_(std::move(writer)),
      set_(std::move(set)),
      path_(sync::leasePath(set_)),
      identity_(podName + "_" + randomHex(4)),
      succession_(identity_, {shortDigest(podName), shortDigest(source)}),
      onChange_(std::move(onChange)),
      thread_([this](const std::stop_token& stop) { campaign(stop); }) {}

std::optional<std::stop_token> Elector::term() const {
  const std::scoped_lock lock(mutex_);
  return term_.stop_possible() && !term_.stop_requested() ? std::optional(term_.get_token()) : std::nullopt;
}

void Elector::setLatestSource(const std::string& source) {
  const std::scoped_lock lock(mutex_);
  latestSource_ = shortDigest(source);
}

void Elector::confirm(const std::stop_token& stop) {
  if (LeaseState::of(reader_.get(path_, stop).value_or(nullptr)).holder == identity_) return;
  endTerm();
  throw Cancelled();
}

void Elector::campaign(const std::stop_token& stop) {
  try {
    while (true) {
      Duration pause = kLookEvery;
      try {
        reader_.refreshCredentials(stop);
        round(Deadline(term() ? sync::kHoldersPatience : kLeaseDuration, stop).token());
      } catch (const RemoteError& error) {
        const auto* refusal = dynamic_cast<const kube::ApiError*>(&error);
        const bool lostARace = refusal != nullptr && refusal->code() == 409;
        if (lostARace) pause = 50ms;
        if (!lostARace)
          report(fmt::format("the Lease {}/{}, which elects the leader, can't be read or written: {}",
                             set_.ns, set_.objectName(), error.what()),
                 true);
      } catch (const Cancelled&) {
        throwIfStopped(stop);
        report("the API server does not answer requests for the leader's Lease", true);
      }
      const auto untilTerm = std::chrono::ceil<Duration>(termMayBeginAt_ - systemClock().now());
      systemClock().sleepFor(untilTerm > 0s ? std::min(pause, untilTerm) : pause, stop);
    }
  } catch (const Cancelled&) {
    endTerm();
    release();
  }
}

void Elector::round(const std::stop_token& stop) {
  Json lease = reader_.get(path_, stop).value_or(nullptr);
  const TimePoint now = systemClock().now();
  // By our own clock, since the holder's may differ.
  if (const std::string& version = stringAt(lease, "metadata", "resourceVersion"); seenVersion_ != version) {
    seenVersion_ = version;
    seenAt_ = now;
  }
  const LeaseState found = LeaseState::of(lease);
  const auto unchangedFor = std::chrono::ceil<Duration>(now - seenAt_);
  {
    const std::scoped_lock lock(mutex_);
    succession_.setLatestSource(latestSource_);
  }
  const LeaseState wanted = succession_.next(found, unchangedFor);
  if (found.holder != identity_ || wanted.holder != identity_) endTerm();
  superseded_ = succession_.superseded();
  holding_ = wanted.holder == identity_;
  if (!holding_) {
    if (wanted != found) write(std::move(lease), wanted, stop);
    if (!superseded_) {
      report("standing by: " + wanted.holder + " leads");
    } else if (unchangedFor < kLeaseDuration) {
      report("standing by: an agent with a newer source manages the set");
    } else {
      report(
          "standing by, but the agent with the newer source is gone; nothing repairs drift until one takes "
          "over",
          true);
    }
    return;
  }
  if (wanted == found && term() && now < renewedAt_ + sync::kRenewEvery) return;
  if (!found.holder.empty() && found.holder != identity_ && unchangedFor < kLeaseDuration)
    termMayBeginAt_ = now + sync::kOustedLeaderStops;
  write(std::move(lease), wanted, stop);
  renewedAt_ = now;
  if (systemClock().now() < termMayBeginAt_) return;
  report("leading the set " + set_.text());
  extendTerm(now);
}

void Elector::write(Json lease, const LeaseState& wanted, const std::stop_token& stop) {
  if (wanted.holder == identity_) sync::renewLease(lease, identity_);
  wanted.writeTo(lease);
  const Json stored = sync::storeLease(writer_, set_, std::move(lease), stop);
  // Our own arrival is no sign of life of the holder.
  seenVersion_ = stringAt(stored, "metadata", "resourceVersion");
  if (wanted.holder == identity_) seenAt_ = systemClock().now();
}

void Elector::extendTerm(TimePoint renewalBegan) {
  const bool begins = !term();
  {
    const std::scoped_lock lock(mutex_);
    if (begins) term_ = std::stop_source();
    // On its own thread, so that it ends the term even while a request hangs.
    expiry_ = std::jthread([term = term_, end = renewalBegan + sync::kTermAfterRenewal](
                               const std::stop_token& renewed) mutable {
      if (!waitUntil(end, renewed)) return;
      if (term.request_stop())
        log::warn("the Lease could not be renewed; this agent writes nothing until it holds the Lease again");
    });
  }
  if (begins) onChange_();
}

void Elector::endTerm() {
  const std::scoped_lock lock(mutex_);
  term_.request_stop();
}

void Elector::release() {
  if (!holding_) return;
  const Deadline deadline(kReleaseTimeout);
  try {
    Json lease = reader_.get(path_, deadline.token()).value_or(nullptr);
    LeaseState state = LeaseState::of(lease);
    if (!served_) state.holderSource.clear();
    if (std::exchange(state.holder, "") == identity_) write(std::move(lease), state, deadline.token());
  } catch (const Error& error) {
    log::warn("the Lease was not released, and will expire: {}", error.what());
  }
}

void Elector::report(const std::string& situation, bool isProblem) {
  if (std::exchange(situation_, situation) != situation)
    writeLog(isProblem ? LogLevel::Warning : LogLevel::Info, situation);
}

}  // namespace crdsync::agent
