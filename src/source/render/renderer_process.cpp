#include "source/render/renderer_process.h"

#include <fmt/format.h>

#include <string>

#include "core/errors.h"
#include "source/paths.h"

namespace crdsync::source {

ProcessResult runToTheEnd(const Command& command, Duration timeout, const std::stop_token& stop) {
  ProcessResult result;
  try {
    result = Process(command).wait(timeout, stop);
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    throw RemoteError(error.what(), Retry::Soon);
  }
  const std::string program = baseName(command.arguments.front());
  if (result.exitCode == kLostExitCode)
    throw RemoteError("can't tell whether " + program +
                          " succeeded, since this program ignores SIGCHLD or reaps its children",
                      Retry::Later);
  if (result.exitCode > 128)
    throw RemoteError(fmt::format("{} was killed: exit code {}", program, result.exitCode), Retry::Soon);
  return result;
}

}  // namespace crdsync::source
