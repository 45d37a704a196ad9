#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "core/clock.h"
#include "core/errors.h"
#include "core/input_limits.h"
#include "kube/config.h"
#include "kube/credentials.h"

namespace crdsync::kube {

struct Request {
  std::string method = "GET";
  std::string path;  ///< Escaped, with its query.
  std::string body;
  std::string contentType = "application/json";
  std::string accept = "application/json";
  /// Above this, ReplyTooLarge is thrown. With onData, it bounds what waits to be handed over.
  std::size_t maxReplyBytes = limits::kReplyBytes;
  /// If set, a successful reply's body goes here piece by piece, on the caller's thread, and the server may
  /// stay silent for minutes. The first piece is empty, and comes as soon as the reply begins.
  std::function<void(std::string_view)> onData;
};

struct Response {
  int status = 0;
  std::string body;
  Duration retryAfter{};
  std::string warning;
};

class ReplyTooLarge : public RemoteError {
 public:
  explicit ReplyTooLarge(std::size_t limit)
      : RemoteError("a reply of the API server is larger than the limit of " +
                        std::to_string(limit / limits::kMiB) + " MiB",
                    Retry::Later) {}
};

/// One HTTP exchange. Follows no redirect. Safe from any thread.
class Transport {
 public:
  virtual ~Transport() = default;
  /// Throws RemoteError if no whole reply came, and Cancelled as soon as `stop` is triggered.
  virtual Response send(const Request& request, const Credentials& credentials,
                        const std::stop_token& stop) = 0;
};

/// How long a watch may last before the server ends it.
constexpr std::chrono::seconds kWatchLifetime(240);
/// The API server gives up on a request after a minute, so a longer silence means that it is gone.
constexpr std::chrono::seconds kSilenceLimit(65);

std::unique_ptr<Transport> makeHttpTransport(const Endpoint& endpoint, Duration silenceLimit = kSilenceLimit);

/// For one path segment or query value.
std::string urlEscape(std::string_view text);

}  // namespace crdsync::kube
