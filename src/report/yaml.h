#pragma once

#include <string>

#include "core/json.h"

namespace crdsync::report {

/// YAML that kubectl reads back as the same value, and that holds no control character but line feeds.
std::string toYaml(const Json& value);

}  // namespace crdsync::report
