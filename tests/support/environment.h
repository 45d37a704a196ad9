#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "core/clock.h"
#include "core/process.h"

namespace crdsync::test {

std::filesystem::path sourceDir();
std::filesystem::path binaryDir();
/// A program from scripts/setup: such as kubectl, helm or promtool.
std::filesystem::path tool(const std::string& name);

/// Runs to the end, whatever the exit code.
ProcessResult run(const Command& command);
/// Returns standard output. Throws, with standard error, unless the exit code is 0.
std::string mustRun(const Command& command);

/// Polls until `condition` holds. False if it did not in time.
[[nodiscard]] bool eventually(const std::function<bool()>& condition,
                              Duration timeout = std::chrono::seconds(30));

/// A number from the environment, for seeds and the size of long runs.
std::uint32_t setting(const char* variable, std::uint32_t fallback);

/// The message of the Error that `action` throws, or "no error".
std::string errorOf(const std::function<void()>& action);

}  // namespace crdsync::test
