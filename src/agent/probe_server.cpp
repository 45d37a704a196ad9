#include "agent/probe_server.h"

#include <civetweb.h>
#include <re2/re2.h>

#include <array>
#include <mutex>
#include <thread>

#include "core/encoding.h"
#include "core/errors.h"
#include "core/files.h"
#include "core/input_limits.h"
#include "core/log.h"
#include "core/text.h"

namespace crdsync::agent {
namespace {

constexpr long long kLargestHook = 2 * limits::kMiB;
constexpr std::chrono::seconds kSlowestHook(5);

struct Reply {
  int status;
  std::string body;
  const char* type = "text/plain; charset=utf-8";
};

/// In CivetWeb's notation.
std::string listeningAddress(const std::string& listen) {
  std::string host;
  std::string port;
  if (!RE2::FullMatch(listen, R"((|localhost|[0-9.]+|\[[0-9a-fA-F:.]+\]):(\d{1,5}))", &host, &port)) {
    throw Error("--listen \"" + listen + "\" is not HOST:PORT, such as :8080 or 127.0.0.1:8080");
  }
  // With no host, both IPv4 and IPv6, where the machine has the latter.
  if (host.empty()) return std::filesystem::exists("/proc/net/if_inet6") ? "+" + port : port;
  return (host == "localhost" ? "127.0.0.1" : host) + ":" + port;
}

std::string readHookSecret(const std::string& file) {
  std::string secret = trim(readFile(file));
  if (secret.empty()) throw Error(file + ": the hook secret is empty");
  return secret;
}

std::optional<std::string> readBody(mg_connection* connection) {
  const TimePoint giveUp = systemClock().now() + kSlowestHook;
  std::string body;
  std::array<char, 4096> chunk{};
  while (const int size = mg_read(connection, chunk.data(), chunk.size())) {
    if (size < 0 || std::ssize(body) + size > kLargestHook || systemClock().now() > giveUp)
      return std::nullopt;
    body.append(chunk.data(), static_cast<std::size_t>(size));
  }
  return body;
}

}  // namespace

class ProbeServer::Routes {
 public:
  Routes(const AgentOptions& options, const Metrics& metrics, std::function<void()> onHook)
      : secretFile_(options.hookSecretFile), metrics_(&metrics), onHook_(std::move(onHook)) {
    if (!secretFile_.empty()) readHookSecret(secretFile_);
    const std::string address = listeningAddress(options.listen);
    std::array<const char*, 11> settings = {"listening_ports",
                                            address.c_str(),
                                            "num_threads",
                                            "16",
                                            "request_timeout_ms",
                                            "2000",
                                            "max_request_size",
                                            "16384",
                                            "enable_keep_alive",
                                            "no",
                                            nullptr};
    mg_callbacks callbacks{};
    callbacks.begin_request = serve;
    callbacks.log_message = [](const mg_connection* /*connection*/, const char* message) {
      log::debug("probe server: {}", message);
      return 1;
    };
    static const unsigned initialized = mg_init_library(0);
    static_cast<void>(initialized);
    server_.reset(mg_start(&callbacks, this, settings.data()));
    if (!server_)
      throw Error("can't listen on " + options.listen +
                  ": is the port in use, or the address not of this machine?");
  }

  void detachFromAgent() {
    const std::scoped_lock lock(mutex_);
    metrics_ = nullptr;
    onHook_ = [] {};
  }

 private:
  static int serve(mg_connection* connection) {
    Reply reply{500, "internal error\n"};
    try {
      reply = static_cast<Routes*>(mg_get_request_info(connection)->user_data)->answer(connection);
    } catch (const std::exception& error) {
      log::warn("probe server: {}", error.what());
    }
    const std::string head = fmt::format(
        "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", reply.status,
        mg_get_response_code_text(connection, reply.status), reply.type, reply.body.size());
    const bool headOnly = std::string_view(mg_get_request_info(connection)->request_method) == "HEAD";
    const std::string bytes = headOnly ? head : head + reply.body;
    mg_write(connection, bytes.data(), bytes.size());
    return reply.status;
  }

  Reply answer(mg_connection* connection) {
    const mg_request_info& request = *mg_get_request_info(connection);
    const std::string_view method = request.request_method;
    const std::string_view path = request.local_uri == nullptr ? "" : request.local_uri;
    if (path == "/hook" && !secretFile_.empty())
      return method == "POST" ? hook(connection) : Reply{405, "use POST\n"};
    if (path != "/healthz" && path != "/readyz" && path != "/metrics") return {404, "not found\n"};
    if (method != "GET" && method != "HEAD") return {405, "use GET\n"};
    const std::scoped_lock lock(mutex_);
    if (metrics_ == nullptr) return {503, "stopping\n"};
    if (path == "/metrics") return {200, metrics_->exposition(), "text/plain; version=0.0.4; charset=utf-8"};
    return path == "/healthz" || metrics_->ready() ? Reply{200, "ok\n"}
                                                   : Reply{503, "the source's CRDs are not served yet\n"};
  }

  Reply hook(mg_connection* connection) {
    if (mg_get_request_info(connection)->content_length > kLargestHook)
      return {413, "larger than the limit of 2 MiB\n"};
    const std::optional<std::string> body = readBody(connection);
    if (!body) return {413, "larger than the limit of 2 MiB, or slower than 5 s\n"};
    const std::string secret = readHookSecret(secretFile_);
    const char* signature = mg_get_header(connection, "X-Hub-Signature-256");
    const char* token = mg_get_header(connection, "X-Gitlab-Token");
    const bool genuine =
        (signature != nullptr && secretsEqual(signature, "sha256=" + hmacSha256Hex(secret, *body))) ||
        (token != nullptr && secretsEqual(token, secret));
    if (!genuine) return {401, "the signature or token is missing or wrong\n"};
    const std::scoped_lock lock(mutex_);
    onHook_();
    return {202, "polling\n"};
  }

  std::string secretFile_;
  std::mutex mutex_;
  const Metrics* metrics_;
  std::function<void()> onHook_;
  std::unique_ptr<mg_context, decltype(&mg_stop)> server_{nullptr, mg_stop};
};

ProbeServer::ProbeServer(const AgentOptions& options, const Metrics& metrics, std::function<void()> onHook)
    : routes_(std::make_unique<Routes>(options, metrics, std::move(onHook))) {}

// CivetWeb takes up to 2 s to stop, which is all the time that a shutdown has.
ProbeServer::~ProbeServer() {
  routes_->detachFromAgent();
  std::thread([routes = std::move(routes_)] {}).detach();
}

}  // namespace crdsync::agent
