#include "support/api_proxy.h"

#include <fmt/format.h>

#include "core/text.h"

namespace crdsync::test {

ApiProxy::ApiProxy(const ControlPlane& plane, ProxySettings settings)
    : settings_(std::move(settings)), server_("api_proxy.py", prepare(plane)) {}

std::vector<std::string> ApiProxy::prepare(const ControlPlane& plane) {
  setFaults(Json::array());
  const std::string identity = settings_.certificate.empty() ? plane.file("server") : settings_.certificate;
  return {plane.file(""),    folder_.path() / "rules", identity + ".crt",
          identity + ".key", settings_.host,           settings_.pathPrefix};
}

std::string ApiProxy::url() const {
  return fmt::format("https://{}:{}{}", settings_.host == "::1" ? "[::1]" : settings_.host, server_.port(),
                     settings_.pathPrefix);
}

void ApiProxy::setFaults(const Json& rules) {
  writeFile(folder_.path() / "next", rules.dump());
  std::filesystem::rename(folder_.path() / "next", folder_.path() / "rules");
}

std::vector<ApiProxy::Seen> ApiProxy::seen(const std::string& part) const {
  std::vector<Seen> requests;
  for (const std::string& line : server_.lines()) {
    const std::vector<std::string> words = split(line, ' ');
    if (words.size() != 5) continue;
    Seen request{std::stod(words[0]), std::stoi(words[1]), words[2], words[3] + " " + words[4]};
    if (request.request.find(part) != std::string::npos) requests.push_back(std::move(request));
  }
  return requests;
}

}  // namespace crdsync::test
