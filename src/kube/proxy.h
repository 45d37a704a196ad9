#pragma once

#include <string>

namespace crdsync::kube {

struct ProxyVariables {
  std::string https;
  std::string http;
  std::string exceptions;  ///< NO_PROXY.

  static ProxyVariables current();

  /// The proxy for a server, or "" for none, by the rules that kubectl follows. `host` has no brackets.
  [[nodiscard]] std::string choose(bool secure, const std::string& host, int port) const;
};

bool isIpAddress(const std::string& host);

}  // namespace crdsync::kube
