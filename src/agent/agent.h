#pragma once

#include "crdsync/options.h"
#include "crdsync/source.h"
#include "kube/writer.h"
#include "set/context.h"

namespace crdsync::agent {

/// Keeps the set in line with the source until `context.stop`. Throws Error only if it can't start.
void run(const Context& context, kube::Writer writer, const Source& source, const AgentOptions& options);

}  // namespace crdsync::agent
