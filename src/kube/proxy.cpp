#include "kube/proxy.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <vector>

#include "core/files.h"
#include "core/text.h"

namespace crdsync::kube {
namespace {

/// 4 or 16 bytes, or none if `text` is no address.
std::vector<unsigned char> addressBytes(const std::string& text) {
  std::vector<unsigned char> bytes(sizeof(in6_addr));
  if (inet_pton(AF_INET6, text.c_str(), bytes.data()) == 1) return bytes;
  bytes.resize(inet_pton(AF_INET, text.c_str(), bytes.data()) == 1 ? sizeof(in_addr) : 0);
  return bytes;
}

/// `network` is an address, with or without "/BITS".
bool isInNetwork(const std::string& host, const std::string& network) {
  const std::size_t slash = network.find('/');
  const auto address = addressBytes(host);
  const auto base = addressBytes(network.substr(0, slash));
  std::size_t bits = 8 * base.size();
  if (slash != std::string::npos) std::from_chars(&network[slash + 1], network.data() + network.size(), bits);
  if (address.empty() || address.size() != base.size() || bits > 8 * base.size()) return false;
  for (std::size_t bit = 0; bit < bits; ++bit) {
    if (((address[bit / 8] ^ base[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

bool isExcepted(std::string entry, const std::string& host, int port) {
  if (entry == "*" || isInNetwork(host, entry)) return true;
  if (const std::string suffix = ":" + std::to_string(port); entry.ends_with(suffix)) {
    entry.resize(entry.size() - suffix.size());
  }
  if (entry.starts_with("*.")) entry.erase(0, 1);
  if (entry.empty() || isIpAddress(host)) return entry == host || entry == "[" + host + "]";
  return entry.starts_with('.') ? host.ends_with(entry) : host == entry || host.ends_with("." + entry);
}

std::string eitherCase(const std::string& name) {
  const std::string value = environmentVariable(name.c_str());
  return value.empty() ? environmentVariable(lowercase(name).c_str()) : value;
}

}  // namespace

ProxyVariables ProxyVariables::current() {
  return {eitherCase("HTTPS_PROXY"), eitherCase("HTTP_PROXY"), eitherCase("NO_PROXY")};
}

std::string ProxyVariables::choose(bool secure, const std::string& host, int port) const {
  const bool direct = std::ranges::any_of(
      split("localhost,127.0.0.0/8,::1," + exceptions, ','),
      [&](const auto& entry) { return isExcepted(lowercase(trim(entry)), lowercase(host), port); });
  if (direct) return "";
  return secure ? https : http;
}

bool isIpAddress(const std::string& host) { return !addressBytes(host).empty(); }

}  // namespace crdsync::kube
