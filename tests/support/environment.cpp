#include "support/environment.h"

#include <fmt/format.h>

#include "core/errors.h"
#include "core/text.h"

namespace crdsync::test {

std::filesystem::path sourceDir() { return CRDSYNC_SOURCE_DIR; }

std::filesystem::path binaryDir() { return CRDSYNC_BINARY_DIR; }

std::filesystem::path tool(const std::string& name) {
  const std::filesystem::path tools = CRDSYNC_TOOLS_DIR;
  const std::filesystem::path assets = environmentVariable("KUBEBUILDER_ASSETS");
  for (const auto& folder :
       {assets.empty() ? tools / "kubernetes/bin" : assets, tools / "test/bin", tools / "helm3/bin",
        tools / "flux/bin", tools / "promtool/usr/bin", tools / "docker-registry/usr/bin"}) {
    if (exists(folder / name)) return folder / name;
  }
  throw Error(name + " is missing: run scripts/setup control-plane test");
}

ProcessResult run(const Command& command) { return Process(command).wait(std::chrono::minutes(15)); }

std::string mustRun(const Command& command) {
  const ProcessResult result = run(command);
  if (result.exitCode != 0) {
    throw Error(fmt::format("`{}` exited with {}:\n{}{}", join(command.arguments, " "), result.exitCode,
                            result.out, result.err));
  }
  return result.out;
}

bool eventually(const std::function<bool()>& condition, Duration timeout) {
  const TimePoint end = systemClock().now() + timeout;
  while (!condition()) {
    if (systemClock().now() > end) return false;
    systemClock().sleepFor(Duration(20), {});
  }
  return true;
}

std::uint32_t setting(const char* variable, std::uint32_t fallback) {
  const std::string value = environmentVariable(variable);
  return value.empty() ? fallback : static_cast<std::uint32_t>(std::stoul(value));
}

std::string errorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace crdsync::test
