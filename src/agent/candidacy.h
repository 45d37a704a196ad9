#pragma once

#include <string>

#include "core/manifest.h"
#include "crdsync/options.h"
#include "crdsync/source.h"
#include "engine/context.h"

// What an agent needs before it can stand for the Lease.
namespace crdsync::agent {

std::string podNameOf(const AgentOptions& options);

/// The flags that change what an agent applies. A new pod with others takes over, as with another source.
std::string settingsOf(const Source& source, const Options& options);

/// Creates the set's Namespace if the revision has it and the cluster does not. Throws RemoteError.
void ensureOwnNamespace(const engine::Context& context, const Revision& revision);

}  // namespace crdsync::agent
