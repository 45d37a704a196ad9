#include "http/server.h"

namespace crdsync::http {

Reply answerProbe(const Request& request, const std::string& whyUnready,
                  const std::function<std::string()>& metrics) {
  const std::string& path = request.path;
  if (path != "/healthz" && path != "/readyz" && path != "/metrics") return {404, "not found\n"};
  if (request.method != "GET" && request.method != "HEAD") return {405, "use GET\n"};
  if (path == "/metrics") return {200, metrics(), "text/plain; version=0.0.4; charset=utf-8"};
  return path == "/healthz" || whyUnready.empty() ? Reply{200, "ok\n"} : Reply{503, whyUnready + "\n"};
}

}  // namespace crdsync::http
