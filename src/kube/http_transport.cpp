// The only file that includes cpprestsdk, which is slow to compile and easy to misuse.
#define _TURN_OFF_PLATFORM_STRING  // NOLINT(bugprone-reserved-identifier): its U() macro breaks fmt.
#include <cpprest/http_client.h>
#include <cpprest/interopstream.h>
#include <fmt/format.h>
#include <pplx/threadpool.h>

#include <charconv>
#include <condition_variable>
#include <mutex>

#include "core/encoding.h"
#include "core/text.h"
#include "kube/proxy.h"
#include "kube/tls.h"
#include "kube/transport.h"

namespace crdsync::kube {
namespace {

namespace http = web::http;

void sizeThreadPool() {
  static std::once_flag once;
  std::call_once(once, [] {
    // First, so that at exit OpenSSL is torn down only after the threads that use it.
    OPENSSL_init_ssl(0, nullptr);
    try {
      crossplat::threadpool::initialize_with_threads(2);  // It would start 40.
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the host program has set it up.
    }
  });
}

web::uri parseUrl(const std::string& url, const char* what) {
  if (web::uri::validate(url)) {
    web::uri parsed(url);
    if ((parsed.scheme() == "http" || parsed.scheme() == "https") && !parsed.host().empty()) return parsed;
  }
  throw Error(fmt::format("the {} \"{}\" is not an http:// or https:// URL", what, withoutCredentials(url)));
}

std::string bareHost(const web::uri& url) {
  const std::string& host = url.host();
  return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
}

web::web_proxy proxyAt(const std::string& url) {
  const bool hasScheme = url.find("://") != std::string::npos;
  if (hasScheme && !lowercase(url).starts_with("http://"))
    throw Error("only http:// proxies are supported: " + withoutCredentials(url));
  const web::uri parsed = parseUrl(hasScheme ? url : "http://" + url, "proxy");
  web::web_proxy proxy(web::uri_builder(parsed).set_port(parsed.port() > 0 ? parsed.port() : 80).to_uri());
  if (const std::string& user = parsed.user_info(); !user.empty()) {
    const std::size_t colon = std::min(user.find(':'), user.size());
    proxy.set_credentials({web::uri::decode(user.substr(0, colon)),
                           web::uri::decode(user.substr(std::min(colon + 1, user.size())))});
  }
  return proxy;
}

/// What the library's threads hand to the waiting caller. Its own body buffer would grow without limit.
class Exchange : public std::streambuf {
 public:
  explicit Exchange(std::size_t maxBytes) : maxBytes_(maxBytes) {}

  void headersArrived(const http::http_response& reply) {
    update([&] {
      response_.status = reply.status_code();
      reply.headers().match("Warning", response_.warning);
      reply.headers().match("Content-Encoding", encoding_);
      std::string retryAfter;
      reply.headers().match("Retry-After", retryAfter);
      unsigned seconds = 0;
      std::from_chars(retryAfter.data(), retryAfter.data() + retryAfter.size(), seconds);
      response_.retryAfter = std::chrono::seconds(std::min(seconds, 3600U));
    });
  }

  void finished(std::optional<std::string> failure) {
    update([&] {
      finished_ = true;
      failure_ = std::move(failure);
    });
  }

  /// If the exchange broke, this returns too, and failure() says why.
  Response await(const Request& request, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    bool begun = false;
    const auto hasData = [&] {
      return request.onData && response_.status == 200 && (!begun || !response_.body.empty());
    };
    while (true) {
      changed_.wait(lock, stop, [&] { return finished_ || overflowed_ || hasData(); });
      throwIfStopped(stop);
      if (overflowed_) throw ReplyTooLarge(maxBytes_);
      if (!hasData()) break;
      const std::string data = std::exchange(begun, true) ? std::exchange(response_.body, {}) : "";
      lock.unlock();
      request.onData(data);
      lock.lock();
    }
    if (encoding_ == "gzip" && !failure_) unpack();
    return std::move(response_);
  }

  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }

 protected:
  std::streamsize xsputn(const char* data, std::streamsize size) override {
    update([&] {
      overflowed_ = overflowed_ || response_.body.size() + static_cast<std::size_t>(size) > maxBytes_;
      if (!overflowed_) response_.body.append(data, static_cast<std::size_t>(size));
    });
    return size;
  }

 private:
  void unpack() {
    try {
      response_.body = gunzip(response_.body, maxBytes_);
    } catch (const TooMuchData&) {
      throw ReplyTooLarge(maxBytes_);
    } catch (const Error& error) {
      failure_ = error.what();
    }
  }

  void update(const std::function<void()>& change) {
    const std::scoped_lock lock(mutex_);
    change();
    changed_.notify_all();
  }

  std::size_t maxBytes_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  Response response_;
  std::string encoding_;
  bool overflowed_ = false;
  bool finished_ = false;
  std::optional<std::string> failure_;
};

/// Connections that present one client certificate.
struct Connections {
  std::string certificatePem;
  std::shared_ptr<TlsPolicy> tls;
  http::client::http_client requests;
  http::client::http_client watches;  // The library's timeout measures silence, and is set per client.
};

class HttpTransport final : public Transport {
 public:
  HttpTransport(Endpoint endpoint, Duration silenceLimit)
      : endpoint_(std::move(endpoint)), url_(parseUrl(endpoint_.url, "server")), silenceLimit_(silenceLimit) {
    sizeThreadPool();
    const bool secure = url_.scheme() == "https";
    const int defaultPort = secure ? 443 : 80;
    const std::string proxy = endpoint_.proxyUrl.empty()
                                  ? ProxyVariables::current().choose(
                                        secure, bareHost(url_), url_.port() > 0 ? url_.port() : defaultPort)
                                  : endpoint_.proxyUrl;
    if (!proxy.empty()) proxy_ = proxyAt(proxy);
  }

  Response send(const Request& request, const Credentials& credentials,
                const std::stop_token& stop) override {
    throwIfStopped(stop);
    const std::shared_ptr<Connections> connections = connectionsFor(credentials);
    const auto exchange = std::make_shared<Exchange>(request.maxReplyBytes);
    const pplx::cancellation_token_source cancellation;
    (request.onData ? connections->watches : connections->requests)
        .request(messageFor(request, credentials, exchange), cancellation.get_token())
        .then([exchange](const http::http_response& reply) {
          exchange->headersArrived(reply);
          return reply.content_ready();
        })
        .then([exchange](const pplx::task<http::http_response>& outcome) {
          try {
            outcome.get();  // A failed task that nobody observes ends the process.
            exchange->finished(std::nullopt);
          } catch (const std::exception& error) {
            exchange->finished(explain(error));
          }
        });
    Response response;
    try {
      response = exchange->await(request, stop);
    } catch (...) {
      cancellation.cancel();
      throw;
    }
    if (!exchange->failure()) return response;
    const std::string refusal = connections->tls->refusal();
    const std::string server = withoutCredentials(endpoint_.url);
    if (!refusal.empty()) throw RemoteError(fmt::format("can't trust {}: {}", server, refusal), Retry::Later);
    throw RemoteError(fmt::format("no reply from {}: {}", server, *exchange->failure()), Retry::Soon);
  }

 private:
  static std::string explain(const std::exception& error) {
    const auto* httpError = dynamic_cast<const http::http_exception*>(&error);
    return httpError != nullptr && httpError->error_code() == std::errc::timed_out ? "timed out"
                                                                                   : error.what();
  }

  [[nodiscard]] http::http_request messageFor(const Request& request, const Credentials& credentials,
                                              const std::shared_ptr<Exchange>& exchange) const {
    http::http_request message(request.method);
    message.set_request_uri(request.path);
    http::http_headers& headers = message.headers();
    headers.add("Host", url_.port() > 0 ? fmt::format("{}:{}", url_.host(), url_.port()) : url_.host());
    headers.add("Accept", request.accept);
    if (!request.onData && endpoint_.compresses) headers.add("Accept-Encoding", "gzip");
    headers.add("User-Agent", "crdsync/" CRDSYNC_VERSION);
    if (!credentials.token.empty()) headers.add("Authorization", "Bearer " + credentials.token);
    if (!credentials.impersonate.empty()) headers.add("Impersonate-User", credentials.impersonate);
    if (!request.body.empty()) message.set_body(request.body, request.contentType);
    std::ostream sink(exchange.get());
    message.set_response_stream(concurrency::streams::stdio_ostream<std::uint8_t>(sink));
    // The stream keeps a bare pointer, so tie the exchange to the message, which may outlive a cancelled
    // call.
    message.set_progress_handler([exchange](http::message_direction::direction, utility::size64_t) {});
    return message;
  }

  std::shared_ptr<Connections> connectionsFor(const Credentials& credentials) {
    const std::scoped_lock lock(mutex_);
    if (connections_ && connections_->certificatePem == credentials.certificatePem) return connections_;
    std::shared_ptr<TlsPolicy> tls;
    try {
      tls = std::make_shared<TlsPolicy>(endpoint_, bareHost(url_), credentials);
    } catch (const Error& error) {
      throw RemoteError(error.what(), Retry::Later);
    }
    connections_ = std::make_shared<Connections>(Connections{credentials.certificatePem, tls,
                                                             clientFor(tls, silenceLimit_),
                                                             clientFor(tls, kWatchLifetime + silenceLimit_)});
    return connections_;
  }

  [[nodiscard]] http::client::http_client clientFor(const std::shared_ptr<TlsPolicy>& tls,
                                                    Duration silence) const {
    http::client::http_client_config config;
    config.set_timeout(silence);
    config.set_max_redirects(0);  // A redirect would take the token along, and turn a PATCH into a GET.
    config.set_proxy(proxy_);
    config.set_validate_certificates(!endpoint_.skipVerification);
    config.set_tlsext_sni_enabled(false);
    config.set_ssl_context_callback(
        [tls](boost::asio::ssl::context& context) { tls->configure(context.native_handle()); });
    // The library can't resolve an IPv6 address in brackets, but a proxy needs them.
    web::uri_builder base(url_);
    if (!proxy_.is_specified()) base.set_host(bareHost(url_));
    return {base.to_uri(), config};
  }

  Endpoint endpoint_;
  web::uri url_;
  Duration silenceLimit_;
  web::web_proxy proxy_{web::web_proxy::disabled};
  std::mutex mutex_;
  std::shared_ptr<Connections> connections_;
};

}  // namespace

std::unique_ptr<Transport> makeHttpTransport(const Endpoint& endpoint, Duration silenceLimit) {
  return std::make_unique<HttpTransport>(endpoint, silenceLimit);
}

std::string urlEscape(std::string_view text) { return web::uri::encode_data_string(std::string(text)); }

}  // namespace crdsync::kube
