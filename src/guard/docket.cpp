#include "guard/docket.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace crdsync::guard {
namespace {

constexpr std::size_t kMostCases = 16;
// Longer than the 10 minutes after which Flux tries again.
constexpr std::chrono::minutes kLifeOfACase(15);

bool isDenied(const std::optional<Decision>& decision) { return decision && !decision->denial.empty(); }

}  // namespace

Decision decideSafely(const std::function<Decision()>& decide) {
  try {
    return decide();
  } catch (const backup::Failure& failure) {
    return {.denial = failure.hold().message};
  } catch (const Cancelled&) {
    return Decision::forNow("the check of this request was interrupted. Try again");
  } catch (const std::exception& error) {
    return Decision::forNow(std::string("the request could not be checked: ") + error.what());
  }
}

bool Docket::isSpent(Case& one) {
  if (one.isRunning || one.waiters > 0) return false;
  return systemClock().now() > one.usedAt + kLifeOfACase ||
         (!isDenied(one.decision) && one.inquiry->hasLostTrack());
}

std::shared_ptr<Docket::Case> Docket::open(std::unique_ptr<Inquiry> inquiry) {
  std::erase_if(cases_, [](const auto& entry) { return isSpent(*entry.second); });
  const std::string key = inquiry->key();
  if (cases_.contains(key)) return cases_.at(key);
  if (cases_.size() == kMostCases) {
    const auto oldest = std::ranges::min_element(cases_, {}, [](const auto& entry) {
      return std::pair(entry.second->isRunning || entry.second->waiters > 0, entry.second->usedAt);
    });
    if (oldest->second->isRunning || oldest->second->waiters > 0) return nullptr;
    cases_.erase(oldest);
  }
  return cases_[key] = std::make_shared<Case>(Case{std::move(inquiry), systemClock().now()});
}

void Docket::start(Case& one, bool dryRun, const std::stop_token& stop) {
  one.isRunning = true;
  one.wasDryRun = dryRun;
  one.runner = std::jthread([this, &one, dryRun, stop] {
    turns_.acquire();
    Decision decision = decideSafely([&] {
      throwIfStopped(stop);
      return one.inquiry->decide(dryRun);
    });
    turns_.release();
    const std::scoped_lock lock(mutex_);
    one.decision = std::move(decision);
    one.isRunning = false;
    decided_.notify_all();
  });
}

Decision Docket::decide(std::unique_ptr<Inquiry> inquiry, bool dryRun, TimePoint deadline,
                        const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Case> one = waiting_ < kMostWaiting ? open(std::move(inquiry)) : nullptr;
  if (!one) return Decision::forNow("too many changes are being checked at once. Try again in a moment");
  one->usedAt = systemClock().now();
  ++one->waiters;
  ++waiting_;
  // An earlier consent must catch up with the objects first, and that of a dry run has made no backup.
  bool isAnswered = !one->isRunning && isDenied(one->decision);
  while (!isAnswered) {
    if (!one->isRunning) start(*one, dryRun, stop);
    if (!decided_.wait_until(lock, stop, deadline, [&] { return !one->isRunning; })) break;
    isAnswered = isDenied(one->decision) || dryRun || !one->wasDryRun;
  }
  --waiting_;
  --one->waiters;
  if (!isAnswered)
    return Decision::forNow(
        "the CRD's objects are still being checked. The check goes on in the background, so try the same "
        "request again in a minute");
  // The objects may be fixed before the next request, which an inquiry that has seen them would not notice.
  if (isDenied(one->decision)) std::erase_if(cases_, [&](const auto& entry) { return entry.second == one; });
  return one->decision.value_or(Decision::forNow("the request was not checked. Try again"));
}

std::size_t Docket::tidy() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(cases_, [](const auto& entry) { return isSpent(*entry.second); });
  return static_cast<std::size_t>(
      std::ranges::count_if(cases_, [](const auto& entry) { return entry.second->isRunning; }));
}

}  // namespace crdsync::guard
