#pragma once

#include <string>
#include <vector>

#include "core/json.h"
#include "support/control_plane.h"
#include "support/python_server.h"

namespace crdsync::test {

struct ProxySettings {
  std::string host = "127.0.0.1";
  std::string pathPrefix;
  std::filesystem::path certificate;  ///< Without ".crt". Empty means the API server's own.
};

/// tests/servers/api_proxy.py, which describes the rules.
class ApiProxy {
 public:
  struct Seen {
    double seconds;
    int inFlight;
    std::string fault;
    std::string request;
  };

  explicit ApiProxy(const ControlPlane& plane, ProxySettings settings = {});

  [[nodiscard]] std::string url() const;
  void setFaults(const Json& rules);
  /// The requests whose "METHOD PATH" holds `part`.
  [[nodiscard]] std::vector<Seen> seen(const std::string& part = {}) const;

 private:
  std::vector<std::string> prepare(const ControlPlane& plane);

  ProxySettings settings_;
  TemporaryFolder folder_;
  PythonServer server_;
};

}  // namespace crdsync::test
