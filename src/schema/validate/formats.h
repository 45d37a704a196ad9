#pragma once

#include <optional>
#include <string>
#include <utility>

#include "schema/server_version.h"

namespace crdsync::schema {

using FormatCheck = bool (*)(const std::string& text);

/// The test for a string format, or null if the API server ignores that format.
FormatCheck formatCheck(const std::string& format, ServerVersion server);

/// The least and the greatest number that a format admits. Nothing if the API server sets it no bounds.
std::optional<std::pair<double, double>> formatRange(const std::string& format, ServerVersion server);

}  // namespace crdsync::schema
