#include "set/expiring_jobs.h"

#include <chrono>
#include "core/clock.h"
#include "set/desired.h"

namespace crdsync {

std::string runOf(const Manifest& job, const LiveState& live) {
  if (!job.expires || (!live.digest.empty() && live.digest != digestOf(job, "")) || live.created.empty())
    return "";
  const std::chrono::seconds ttl(at(job.body(), "spec", "ttlSecondsAfterFinished").get<std::int32_t>());
  return digestOf(job, "") + "@" + formatTimestamp(parseTimestamp(live.created) + ttl);
}

bool mayHaveExpired(const Manifest& job, const std::string& run) {
  constexpr std::chrono::minutes kClockSkew(1);
  const std::string lead = digestOf(job, "") + "@";
  // Timestamps in UTC sort as text.
  return run.starts_with(lead) &&
         run.substr(lead.size()) <= formatTimestamp(std::chrono::system_clock::now() + kClockSkew);
}

}  // namespace crdsync
