#pragma once

#include <string>

#include "set/context.h"

namespace crdsync {

/// The bundle that --webhook-ca-file or --webhook-ca-secret names, in base64.
/// Throws RemoteError if the Secret can't be had, and Error if the file can't.
std::string readWebhookBundle(const Context& context);

}  // namespace crdsync
