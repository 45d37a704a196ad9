#pragma once

#include <chrono>
#include <string>

#include "http/server.h"

namespace crdsync::guard {

/// A new key, and a server certificate for `host` that is its own authority. Throws Error.
http::KeyPair selfSignedFor(const std::string& host, std::chrono::hours lifetime);

}  // namespace crdsync::guard
