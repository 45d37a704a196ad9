#include "source/files/pipe_input.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "core/errors.h"
#include "core/input_limits.h"

namespace crdsync::source {

// Without O_NONBLOCK, opening a named pipe waits for its writer.
PipeInput::PipeInput(const std::string& path)
    : name_(path == "-" ? "stdin" : path),
      input_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                         : open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  if (input_.get() < 0) throwSystemError(name_);
}

const std::string& PipeInput::content(const std::stop_token& stop) {
  constexpr int kStopCheckMilliseconds = 50;
  std::array<char, 65536> chunk{};
  while (input_.get() >= 0) {
    throwIfStopped(stop);
    if (content_.size() > limits::kFileBytes) throwFileTooLarge(name_);
    pollfd readable{.fd = input_.get(), .events = POLLIN};
    if (::poll(&readable, 1, kStopCheckMilliseconds) <= 0) continue;
    const ssize_t size = read(input_.get(), chunk.data(), chunk.size());
    if (size < 0 && errno != EINTR && errno != EAGAIN) throwSystemError(name_);
    if (size > 0) content_.append(chunk.data(), static_cast<std::size_t>(size));
    if (size == 0) input_ = FileDescriptor();
  }
  return content_;
}

}  // namespace crdsync::source
