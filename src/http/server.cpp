#include "http/server.h"

#include <re2/re2.h>

#include <array>
#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <deque>
#include <filesystem>
#include <thread>
#include <utility>

#include "core/errors.h"
#include "core/input_limits.h"
#include "core/log.h"
#include "core/text.h"

namespace crdsync::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using Tcp = asio::ip::tcp;
using TlsStream = asio::ssl::stream<beast::tcp_stream>;

constexpr std::size_t kMostConnections = 512;
constexpr std::uint32_t kLargestHead = 16'384;
constexpr std::chrono::seconds kSlowestPart(5);

Tcp::endpoint endpointOf(const std::string& listen) {
  std::string host;
  std::uint16_t port = 0;
  beast::error_code malformed;
  const bool fits =
      RE2::FullMatch(listen, R"((|localhost|[0-9.]+|\[[0-9a-fA-F:.]+\]):(\d{1,5}))", &host, &port);
  // With no host, both IPv4 and IPv6, where the machine has the latter.
  if (host.empty()) host = std::filesystem::exists("/proc/net/if_inet6") ? "::" : "0.0.0.0";
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  const auto address = asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, malformed);
  if (!fits || malformed)
    throw Error("--listen \"" + listen + "\" is not HOST:PORT, such as :8080 or 127.0.0.1:8080");
  return {address, port};
}

std::shared_ptr<asio::ssl::context> tlsContextFor(const KeyPair& pair) {
  auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  beast::error_code error;
  // NOLINTNEXTLINE(bugprone-unused-return-value,cert-err33-c): it is the same as the argument.
  context->use_certificate_chain(asio::buffer(pair.certificate), error);
  if (error) throw Error("the TLS certificate is not PEM");
  // NOLINTNEXTLINE(bugprone-unused-return-value,cert-err33-c): it is the same as the argument.
  context->use_private_key(asio::buffer(pair.key), asio::ssl::context::pem, error);
  if (error || SSL_CTX_check_private_key(context->native_handle()) != 1)
    throw Error("the TLS key is not the PEM key of the certificate");
  return context;
}

Reply orInternalError(const std::function<Reply()>& answer) {
  try {
    return answer();
  } catch (const std::exception& error) {
    log::warn("a request failed: {}", error.what());
    return {500, "internal error\n"};
  }
}

}  // namespace

/// What the connections share. All but the count belongs to the one thread that does I/O.
struct Shared {
  explicit Shared(Settings given) : settings(std::move(given)), idleWorkers(settings.workers) {}

  void withWorker(std::function<void()> start) {
    if (idleWorkers == 0) return waiting.push_back(std::move(start));
    --idleWorkers;
    start();
  }
  void releaseWorker() {
    ++idleWorkers;
    if (waiting.empty()) return;
    std::function<void()> next = std::move(waiting.front());
    waiting.pop_front();
    withWorker(std::move(next));
  }

  Settings settings;
  std::atomic<std::size_t> connections = 0;
  asio::io_context io{1};
  asio::thread_pool pool{settings.workers};
  std::size_t idleWorkers;
  std::deque<std::function<void()>> waiting;
};

template <class Stream>
class Exchange : public std::enable_shared_from_this<Exchange<Stream>> {
 public:
  template <class... Tls>
  Exchange(Shared& shared, Tcp::socket socket, Tls&... tls)
      : shared_(shared), stream_(std::move(socket), tls...) {
    ++shared_.connections;
    parser_.header_limit(kLargestHead);
    parser_.body_limit(shared.settings.largestBody);
  }
  ~Exchange() { --shared_.connections; }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  void start() {
    tcp().expires_after(kSlowestPart);
    if constexpr (std::is_same_v<Stream, TlsStream>) {
      stream_.async_handshake(TlsStream::server, then(&Exchange::readHead));
    } else {
      readHead({});
    }
  }

 private:
  beast::tcp_stream& tcp() { return beast::get_lowest_layer(stream_); }
  auto then(void (Exchange::*step)(beast::error_code)) {
    return [self = this->shared_from_this(), step](beast::error_code error, auto... /*bytes*/) {
      (*self.*step)(error);
    };
  }

  void readHead(beast::error_code error) {
    if (!error) beast::http::async_read_header(stream_, buffer_, parser_, then(&Exchange::screen));
  }

  void screen(beast::error_code error) {
    if (error) return refuse(error);
    const auto& head = parser_.get();
    const std::string target(head.target());
    const std::size_t mark = std::min(target.find('?'), target.size());
    request_ = {std::string(head.method_string()), target.substr(0, mark),
                target.substr(std::min(mark + 1, target.size()))};
    for (const auto& field : head)
      request_.headers[lowercase(std::string(field.name_string()))] = std::string(field.value());
    Reply reply = orInternalError([&] { return shared_.settings.screen(request_).value_or(Reply{0}); });
    if (reply.status != 0) return send(std::move(reply));
    shared_.withWorker([self = this->shared_from_this()] { self->readBody(); });
  }

  void readBody() {
    tcp().expires_after(kSlowestPart);
    beast::http::async_read(stream_, buffer_, parser_, then(&Exchange::handOver));
  }

  void handOver(beast::error_code error) {
    if (error) {
      shared_.releaseWorker();
      return refuse(error);
    }
    request_.body = std::move(parser_.get().body());
    asio::post(shared_.pool, [self = this->shared_from_this()]() mutable {
      Shared& shared = self->shared_;
      Reply reply = orInternalError([&] { return shared.settings.handle(self->takeRequest()); });
      asio::post(shared.io, [self = std::move(self), reply = std::move(reply)] {
        self->shared_.releaseWorker();
        self->send(reply);
      });
    });
  }

  Request takeRequest() { return std::move(request_); }

  void refuse(beast::error_code error) {
    if (error == beast::http::error::body_limit)
      send({413,
            fmt::format("larger than the limit of {} MiB\n", shared_.settings.largestBody / limits::kMiB)});
  }

  void send(Reply reply) {
    response_.result(static_cast<unsigned>(reply.status));
    response_.set(beast::http::field::content_type, reply.type);
    response_.keep_alive(false);
    response_.content_length(reply.body.size());
    if (parser_.get().method() != beast::http::verb::head) response_.body() = std::move(reply.body);
    tcp().expires_after(kSlowestPart);
    beast::http::async_write(stream_, response_, then(&Exchange::hangUp));
  }

  void hangUp(beast::error_code error) {
    tcp().socket().shutdown(Tcp::socket::shutdown_send, error);
    tcp().expires_after(std::chrono::seconds(1));
    discardInput(error);
  }

  // Closing with unread input would reset the connection, and the client might lose the reply.
  void discardInput(beast::error_code error) {
    if (!error) tcp().async_read_some(asio::buffer(discarded_), then(&Exchange::discardInput));
  }

  Shared& shared_;
  Stream stream_;
  beast::flat_buffer buffer_;
  beast::http::request_parser<beast::http::string_body> parser_;
  Request request_;
  beast::http::response<beast::http::string_body> response_;
  std::array<char, 4096> discarded_{};
};

class Server::Listener {
 public:
  explicit Listener(Settings settings) : shared_(std::move(settings)) {
    if (shared_.settings.keyPair) reloadKeyPair();
    const Tcp::endpoint endpoint = endpointOf(shared_.settings.listen);
    try {
      acceptor_.open(endpoint.protocol());
      acceptor_.set_option(Tcp::acceptor::reuse_address(true));
      if (endpoint.address().is_v6()) acceptor_.set_option(asio::ip::v6_only(false));
      acceptor_.bind(endpoint);
      acceptor_.listen();
    } catch (const boost::system::system_error&) {
      throw Error("can't listen on " + shared_.settings.listen +
                  ": is the port in use, or the address not of this machine?");
    }
    accept();
    thread_ = std::jthread([this] {
      const auto untilStopped = asio::make_work_guard(shared_.io);
      shared_.io.run();
    });
  }
  ~Listener() {
    shared_.io.stop();
    thread_.join();
    shared_.pool.join();
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  void drain(Duration patience) {
    asio::post(shared_.io, [this] {
      beast::error_code closedAlready;
      // NOLINTNEXTLINE(bugprone-unused-return-value,cert-err33-c): it is the same as the argument.
      acceptor_.close(closedAlready);
    });
    const TimePoint giveUp = systemClock().now() + patience;
    while (shared_.connections > 0 && systemClock().now() < giveUp) systemClock().sleepFor(Duration(5), {});
  }

 private:
  void accept() {
    acceptor_.async_accept([this](beast::error_code error, Tcp::socket socket) {
      if (!error && shared_.connections < kMostConnections) serve(std::move(socket));
      if (acceptor_.is_open()) accept();
    });
  }

  void serve(Tcp::socket socket) {
    beast::error_code onlySlower;
    // NOLINTNEXTLINE(bugprone-unused-return-value,cert-err33-c): it is the same as the argument.
    socket.set_option(Tcp::no_delay(true), onlySlower);
    if (!tls_) return std::make_shared<Exchange<beast::tcp_stream>>(shared_, std::move(socket))->start();
    try {
      reloadKeyPair();
    } catch (const Error& error) {
      if (std::exchange(lastFailure_, error.what()) != error.what())
        log::warn("the earlier certificate stays in use: {}", error.what());
    }
    std::make_shared<Exchange<TlsStream>>(shared_, std::move(socket), *tls_)->start();
  }

  void reloadKeyPair() {
    KeyPair pair = shared_.settings.keyPair();
    if (tls_ && pair == pair_) return;
    tls_ = tlsContextFor(pair);
    pair_ = std::move(pair);
    lastFailure_.clear();
  }

  Shared shared_;
  Tcp::acceptor acceptor_{shared_.io};
  KeyPair pair_;
  std::shared_ptr<asio::ssl::context>
      tls_;  ///< OpenSSL keeps a replaced one for the connections that use it.
  std::string lastFailure_;
  std::jthread thread_;
};

Server::Server(Settings settings) : listener_(std::make_unique<Listener>(std::move(settings))) {}

Server::~Server() = default;

void Server::drain(Duration patience) { listener_->drain(patience); }

}  // namespace crdsync::http
