#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/clock.h"

namespace crdsync::http {

struct Request {
  std::string method;
  std::string path;
  std::string query;
  std::map<std::string, std::string> headers;  ///< By the name in lower case.
  std::string body;
};

struct Reply {
  int status = 200;
  std::string body;
  std::string type = "text/plain; charset=utf-8";
};

/// Both as PEM.
struct KeyPair {
  std::string certificate;
  std::string key;

  bool operator==(const KeyPair&) const = default;
};

struct Settings {
  std::string listen;  ///< HOST:PORT.
  /// If set, it serves HTTPS. It asks for each connection, and keeps the last pair that could be used.
  std::function<KeyPair()> keyPair;
  /// Sees each request before its body is read, and must not block. A reply ends the request.
  std::function<std::optional<Reply>(const Request&)> screen;
  /// Answers the others, on one of `workers` threads. No more bodies than that are read at a time.
  std::function<Reply(Request)> handle;
  std::size_t workers = 1;
  std::size_t largestBody = 0;
};

/// Serves one request on each connection. A connection that only waits takes no thread.
class Server {
 public:
  /// Throws Error if it can't listen, or can't use the key pair.
  explicit Server(Settings settings);
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  /// Takes no more connections, and gives those that it has this long to finish.
  void drain(Duration patience);

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

/// The answer to /healthz, /readyz or /metrics, or the refusal of any other request. `whyUnready` is empty
/// once the process is ready.
Reply answerProbe(const Request& request, const std::string& whyUnready,
                  const std::function<std::string()>& metrics);

}  // namespace crdsync::http
