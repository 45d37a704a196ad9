#pragma once

#include <chrono>
#include <string>

#include "core/clock.h"
#include "kube/writer.h"
#include "set/policy.h"

// What agents and one-shot runs agree on about the set's Lease.
namespace crdsync::sync {

constexpr std::chrono::seconds kLeaseDuration(12);
constexpr Duration kRenewEvery(2500);
/// Well within kLeaseDuration, so that we have stopped before anyone else may begin.
constexpr std::chrono::seconds kTermAfterRenewal(9);
/// Short enough to try again, on another connection, within the term.
constexpr std::chrono::seconds kHoldersPatience(4);
/// An ousted leader finds out at its next look.
constexpr Duration kOustedLeaderStops(1500);

std::string leasePath(const SetId& set);

/// Makes `identity` the holder of `lease`, which may be null, as of now.
void renewLease(Json& lease, const std::string& identity);
/// Creates it, or replaces the version that it was read as. Returns what is stored.
Json storeLease(kube::Writer& writer, const SetId& set, Json lease, const std::stop_token& stop);

/// A new name for a one-shot run of this process to hold the Lease by.
std::string newRunIdentity();
bool isRun(const std::string& holder);
/// Whether the holder is a run on this machine whose process is gone.
bool isEndedRun(const std::string& holder);

}  // namespace crdsync::sync
