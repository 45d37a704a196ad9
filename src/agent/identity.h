#pragma once

#include <string>

#include "crdsync/options.h"
#include "crdsync/source.h"

// What tells one agent from another in the Lease.
namespace crdsync::agent {

std::string podNameOf(const AgentOptions& options);

/// The flags that change what an agent applies. A new pod with others takes over, as with another source.
std::string settingsOf(const Source& source, const Options& options);

}  // namespace crdsync::agent
