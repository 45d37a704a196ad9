#pragma once

#include <string>
#include "manifest/manifest.h"
#include "set/live_state.h"

namespace crdsync {

// A Job that its TTL has removed is not run again until its manifest changes.

/// What the record remembers of a live Job: its digest, and the earliest time at which its TTL can remove it.
/// Empty if `live` was applied from another manifest.
std::string runOf(const Manifest& job, const LiveState& live);

/// Whether the TTL may be why the Job of that `run` is gone.
bool mayHaveExpired(const Manifest& job, const std::string& run);

constexpr const char* kJobHasRun = "the Job has run and is gone; it runs again when its manifest changes";

}  // namespace crdsync
