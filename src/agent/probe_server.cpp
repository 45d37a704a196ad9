#include "agent/probe_server.h"

#include <optional>
#include <string>

#include "core/encoding.h"
#include "core/errors.h"
#include "core/files.h"
#include "core/input_limits.h"
#include "core/text.h"

namespace crdsync::agent {
namespace {

std::string readHookSecret(const std::string& file) {
  std::string secret = trim(readFile(file));
  if (secret.empty()) throw Error(file + ": the hook secret is empty");
  return secret;
}

bool isGenuine(http::Request hook, const std::string& secret) {
  return secretsEqual(hook.headers["x-hub-signature-256"], "sha256=" + hmacSha256Hex(secret, hook.body)) ||
         secretsEqual(hook.headers["x-gitlab-token"], secret);
}

}  // namespace

std::unique_ptr<http::Server> serveProbes(const AgentOptions& options, const Metrics& metrics,
                                          std::function<void()> onHook) {
  const std::string secretFile = options.hookSecretFile;
  if (!secretFile.empty()) readHookSecret(secretFile);
  const auto screen = [secretFile, &metrics](const http::Request& request) -> std::optional<http::Reply> {
    if (request.path == "/hook" && !secretFile.empty())
      return request.method == "POST" ? std::nullopt : std::optional(http::Reply{405, "use POST\n"});
    return http::answerProbe(request, metrics.ready() ? "" : "the source's CRDs are not served yet",
                             [&] { return metrics.exposition(); });
  };
  const auto handle = [secretFile, onHook = std::move(onHook)](http::Request hook) -> http::Reply {
    if (!isGenuine(std::move(hook), readHookSecret(secretFile)))
      return {401, "the signature or token is missing or wrong\n"};
    onHook();
    return {202, "polling\n"};
  };
  return std::make_unique<http::Server>(http::Settings{.listen = options.listen,
                                                       .screen = screen,
                                                       .handle = handle,
                                                       .workers = 4,
                                                       .largestBody = 2 * limits::kMiB});
}

}  // namespace crdsync::agent
