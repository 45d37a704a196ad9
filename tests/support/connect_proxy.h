#pragma once

#include <string>
#include <vector>

#include "support/python_server.h"

namespace crdsync::test {

/// An HTTP CONNECT proxy on loopback. It leads every host name to 127.0.0.1.
class ConnectProxy {
 public:
  /// With a `login` of the form "user:password", it demands that.
  explicit ConnectProxy(const std::string& login = {}) : server_("connect_proxy.py", {login}) {}

  /// Without the login.
  [[nodiscard]] std::string url() const { return "http://127.0.0.1:" + std::to_string(port()); }
  [[nodiscard]] int port() const { return server_.port(); }
  /// The HOST:PORT of each tunnel so far.
  [[nodiscard]] std::vector<std::string> tunnels() const { return server_.lines(); }

 private:
  PythonServer server_;
};

}  // namespace crdsync::test
