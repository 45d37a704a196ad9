#pragma once

#include "kube/writer.h"
#include "set/context.h"

namespace crdsync::guard {

/// Answers the API server's admission reviews until `context.stop`. Throws Error if it can't start.
void run(const Context& context, kube::Writer writer, const GuardOptions& options);

}  // namespace crdsync::guard
