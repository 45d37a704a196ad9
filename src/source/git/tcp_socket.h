#pragma once

#include <string>

#include "core/files.h"

namespace crdsync::source {

/// A blocking socket to the first address of `host` that answers. Throws Error.
FileDescriptor connectTcp(const std::string& host, const std::string& port);

}  // namespace crdsync::source
