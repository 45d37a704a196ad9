#pragma once

#include <string>

#include "crdsync/error.h"

namespace crdsync {

enum class LogLevel { Debug, Info, Warning, Error, Off };
enum class LogFormat { Text, JsonLines };

/// Logs go to standard error, by default as text from Info up. This setting is for the whole process.
CRDSYNC_API void configureLogging(LogLevel level, LogFormat format = LogFormat::Text);

/// Adds a line to that log. Control characters in `message` are escaped.
CRDSYNC_API void writeLog(LogLevel level, std::string message);

}  // namespace crdsync
