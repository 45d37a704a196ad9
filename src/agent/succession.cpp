#include "agent/succession.h"

#include "core/object.h"
#include "core/text.h"

namespace crdsync::agent {
namespace {

constexpr const char* kArrivalsKey = "crdsync.io/agents";
constexpr const char* kHolderSourceKey = "crdsync.io/holder-source";
constexpr std::size_t kRememberedArrivals = 500;

}  // namespace

LeaseState LeaseState::of(const Json& lease) {
  const Json& annotations = at(lease, "metadata", "annotations");
  LeaseState state{stringAt(lease, "spec", "holderIdentity"), stringAt(annotations, kHolderSourceKey)};
  for (const std::string& word : split(stringAt(annotations, kArrivalsKey), ' ')) {
    if (const auto parts = split(word, ':'); parts.size() == 2)
      state.arrivals.push_back({parts[0], parts[1]});
  }
  return state;
}

void LeaseState::writeTo(Json& lease) const {
  std::vector<std::string> words;
  words.reserve(arrivals.size());
  for (const Arrival& arrival : arrivals) words.push_back(arrival.pod + ":" + arrival.source);
  lease["metadata"]["annotations"][kArrivalsKey] = join(words, " ");
  lease["metadata"]["annotations"][kHolderSourceKey] = holderSource;
  lease["spec"]["holderIdentity"] = holder;
}

LeaseState Succession::next(LeaseState lease, Duration unchangedFor) {
  const bool vacant = lease.holder.empty() || unchangedFor >= kLeaseDuration;
  const bool firstLook = std::exchange(firstLook_, false);
  if (firstLook) replacesOwnPod_ = !lease.arrivals.empty() && lease.arrivals.back().pod == self_.pod;
  if (!firstLook && unchangedFor == Duration()) replacesOwnPod_ = false;  // It still writes.

  const bool isNew = !superseded_ && !contains(lease.arrivals, self_);
  const bool rolloutFailed = lease.holderSource.empty() && !lease.arrivals.empty();
  const bool abandoned = unchangedFor >= (rolloutFailed ? kFailedRolloutAbandonedAfter : kAbandonedAfter);
  if (isNew || (vacant && (replacesOwnPod_ || abandoned))) moveToEnd(lease);
  noteLatestSource(lease);
  superseded_ = lease.arrivals.empty() || lease.arrivals.back().source != self_.source;
  if (superseded_) {
    if (lease.holder == identity_) lease.holder.clear();
  } else if (vacant || (lease.holderSource != self_.source && !sync::isRun(lease.holder))) {
    lease.holder = identity_;
    lease.holderSource = self_.source;
  }
  return lease;
}

void Succession::noteLatestSource(LeaseState& lease) {
  const Arrival latest{self_.pod, latestSource_};
  if (latestSource_.empty() || contains(lease.arrivals, latest) || !contains(lease.arrivals, self_)) return;
  std::erase(lease.arrivals, Arrival{self_.pod, std::exchange(notedSource_, latestSource_)});
  lease.arrivals.insert(std::ranges::find(lease.arrivals, self_), latest);
}

void Succession::moveToEnd(LeaseState& lease) const {
  std::erase(lease.arrivals, self_);
  lease.arrivals.push_back(self_);
  if (lease.arrivals.size() > kRememberedArrivals) lease.arrivals.erase(lease.arrivals.begin());
}

}  // namespace crdsync::agent
