#pragma once

#include <string>
#include <vector>

#include "core/process.h"

namespace crdsync::test {

/// A script of tests/servers that prints its port as its first line. It is killed on destruction.
class PythonServer {
 public:
  /// Returns once it listens.
  PythonServer(const std::string& script, std::vector<std::string> arguments);

  [[nodiscard]] int port() const { return port_; }
  /// What it has printed since.
  [[nodiscard]] std::vector<std::string> lines() const;

 private:
  Process process_;
  int port_ = 0;
};

}  // namespace crdsync::test
