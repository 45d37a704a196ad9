#pragma once

#include <string>

namespace crdsync::schema {

using FormatCheck = bool (*)(const std::string& text);

/// The test for a string format, or null if the API server ignores that format.
FormatCheck formatCheck(const std::string& format);

}  // namespace crdsync::schema
