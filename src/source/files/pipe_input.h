#pragma once

#include <stop_token>
#include <string>

#include "core/files.h"

namespace crdsync::source {

/// Standard input or a pipe: what can be read only once, and so is remembered.
class PipeInput {
 public:
  /// "-" is standard input. Throws Error.
  explicit PipeInput(const std::string& path);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Waits for the end of the input. After Cancelled, the next call goes on where this one stopped.
  const std::string& content(const std::stop_token& stop);

 private:
  std::string name_;
  FileDescriptor input_;
  std::string content_;
};

}  // namespace crdsync::source
