#pragma once

#include <string>

#include "engine/context.h"

namespace crdsync::engine {

/// The bundle that --webhook-ca-file or --webhook-ca-secret names, in base64.
/// Throws RemoteError if the Secret can't be had, and Error if the file can't.
std::string readWebhookBundle(const Context& context);

}  // namespace crdsync::engine
