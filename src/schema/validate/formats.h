#pragma once

#include <string>

namespace crdsync::schema {

using FormatCheck = bool (*)(const std::string& text);

/// The test for a string format, or null if the API server ignores that format.
FormatCheck formatCheck(const std::string& format);

/// Whether only servers after 1.34 enforce the format.
inline bool isNewerFormat(const std::string& format) {
  return format == "k8s-short-name" || format == "k8s-long-name";
}

}  // namespace crdsync::schema
