#pragma once

#include <stop_token>

#include "core/process.h"

namespace crdsync::source {

/// Runs kustomize or Helm, whatever its exit code. Throws RemoteError if that code is no verdict on the
/// input: if the program did not start, took too long, was killed, or was reaped by someone else.
ProcessResult runToTheEnd(const Command& command, Duration timeout, const std::stop_token& stop);

}  // namespace crdsync::source
