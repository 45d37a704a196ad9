#pragma once

#include <string>

#include "core/json.h"

namespace crdsync {

/// Not base64, so the server refuses a masked Secret that is applied by mistake.
constexpr const char* kHidden = "(hidden)";

/// Replaces each value of a Secret with kHidden, wherever in the object it is.
void maskSecret(Json& secret);

/// A server's message about `secret`, without any of its values, whether encoded, decoded or quoted.
std::string withoutSecretValues(std::string message, const Json& secret);

}  // namespace crdsync
