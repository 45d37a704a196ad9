#pragma once

#include <optional>
#include <string>

#include "core/encoding.h"
#include "core/files.h"
#include "support/control_plane.h"
#include "support/python_server.h"

namespace crdsync::test {

/// tests/servers/webhook.py, with a certificate of the control plane's CA.
class WebhookServer {
 public:
  explicit WebhookServer(const ControlPlane& plane) : plane_(plane) { start(); }

  [[nodiscard]] std::string url(const std::string& path) const {
    return "https://127.0.0.1:" + std::to_string(port_) + path;
  }
  /// The CRD with this server as its conversion webhook.
  [[nodiscard]] Json converting(Json crd, const std::string& path) const {
    crd["spec"]["conversion"] = {
        {"strategy", "Webhook"},
        {"webhook",
         {{"conversionReviewVersions", Json::array({"v1"})},
          {"clientConfig", {{"url", url(path)}, {"caBundle", toBase64(readFile(plane_.file("ca.crt")))}}}}}};
    return crd;
  }
  /// "PATH USER-AGENT" of each request since it was last started.
  [[nodiscard]] std::vector<std::string> calls() const { return server_->lines(); }
  void stop() { server_.reset(); }
  /// On the same port as before.
  void start() {
    server_.emplace("webhook.py", std::vector<std::string>{plane_.file("server.crt"),
                                                           plane_.file("server.key"), std::to_string(port_)});
    port_ = server_->port();
  }

 private:
  const ControlPlane& plane_;
  int port_ = 0;
  std::optional<PythonServer> server_;
};

}  // namespace crdsync::test
