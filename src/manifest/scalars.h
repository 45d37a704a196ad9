#pragma once

#include <string_view>

#include "core/json.h"

namespace crdsync::manifest {

/// The value of an unquoted scalar under kubectl's YAML 1.1 rules. Infinity and NaN are returned as such.
Json resolvePlainScalar(std::string_view text);

/// A whole number becomes an integer if it fits, as it does on its way through kubectl.
Json numberFrom(double value);

}  // namespace crdsync::manifest
