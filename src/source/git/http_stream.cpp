#include "source/git/http_stream.h"

#include <fmt/format.h>
#include <git2/sys/stream.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <array>
#include <mutex>

#include "source/git/libgit.h"
#include "source/git/reply_heads.h"
#include "source/git/tcp_socket.h"

namespace crdsync::source {
namespace {

thread_local HttpSession* currentHttpSession = nullptr;

std::string openSslReason() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  return reason == nullptr ? "the connection was closed" : reason;
}

Owned<SSL, SSL_free> newTlsClient(const std::string& host, const std::string& caFile) {
  const Owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_client_method()));
  if (!context) throw Error("can't set up TLS: " + openSslReason());
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  if (caFile.empty()) {
    X509_STORE_set_default_paths(SSL_CTX_get_cert_store(context.get()));
  } else if (SSL_CTX_load_verify_file(context.get(), caFile.c_str()) != 1) {
    throw RemoteError(fmt::format("--git-ca-file {}: can't be read as PEM certificates", caFile),
                      Retry::Later);
  }
  Owned<SSL, SSL_free> client(SSL_new(context.get()));
  if (!client) throw Error("can't set up TLS: " + openSslReason());
  X509_VERIFY_PARAM* checks = SSL_get0_param(client.get());
  // Lets the CA file hold an intermediate.
  X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN);
  X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  if (X509_VERIFY_PARAM_set1_ip_asc(checks, host.c_str()) != 1 &&
      (X509_VERIFY_PARAM_set1_host(checks, host.c_str(), 0) != 1 ||
       SSL_ctrl(client.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                const_cast<char*>(host.c_str())) != 1)) {
    throw RemoteError("not a valid host name: " + host, Retry::Later);
  }
  SSL_set_bio(client.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  return client;
}

// Plain HTTP, or TLS over a socket of its own or over libgit2's tunnel through a proxy. OpenSSL sees only
// memory buffers.
class HttpStream : public git_stream {
 public:
  HttpStream(std::string host, std::string port, git_stream* tunnel)
      : git_stream{.version = GIT_STREAM_VERSION, .encrypted = 1},
        host_(std::move(host)),
        port_(std::move(port)),
        tunnel_(tunnel) {
    connect = [](git_stream* self) {
      return static_cast<int>(guarded(self, [](HttpStream& stream) { return stream.handshake(); }));
    };
    certificate = [](git_cert**, git_stream*) { return -1; };
    read = [](git_stream* self, void* data, std::size_t size) {
      return guarded(self, [&](HttpStream& stream) { return stream.receivePlain(data, size); });
    };
    write = [](git_stream* self, const char* data, std::size_t size, int /*flags*/) {
      return guarded(self, [&](HttpStream& stream) { return stream.sendPlain({data, size}); });
    };
    close = [](git_stream*) { return 0; };
    free = [](git_stream* self) { delete static_cast<HttpStream*>(self); };
  }

 private:
  // Exceptions must not pass through libgit2.
  static ssize_t guarded(git_stream* self, const std::function<ssize_t(HttpStream&)>& action) {
    try {
      return action(*static_cast<HttpStream*>(self));
    } catch (const RemoteError& error) {
      if (currentHttpSession != nullptr) currentHttpSession->failure = error;
    } catch (const std::exception& error) {
      if (currentHttpSession != nullptr) currentHttpSession->failure.emplace(error.what(), Retry::Soon);
    }
    return -1;
  }

  ssize_t handshake() {
    const bool plain = currentHttpSession != nullptr && !currentHttpSession->plainPort.empty();
    if (!plain)
      client_ = newTlsClient(host_, currentHttpSession == nullptr ? "" : currentHttpSession->caFile);
    if (tunnel_ == nullptr) socket_ = connectTcp(host_, plain ? currentHttpSession->plainPort : port_);
    if (tunnel_ == nullptr && currentHttpSession != nullptr) {
      interrupt_.emplace(currentHttpSession->watch.abandonment(),
                         [this] { shutdown(socket_.get(), SHUT_RDWR); });
    }
    if (plain || drive([this] { return SSL_connect(client_.get()); })) return 0;
    if (const long verdict = SSL_get_verify_result(client_.get()); verdict != X509_V_OK) {
      throw RemoteError(
          fmt::format("the certificate of {} is refused: {}; --git-ca-file names the CA to trust", host_,
                      X509_verify_cert_error_string(verdict)),
          Retry::Later);
    }
    throw Error(fmt::format("TLS with {} failed: {}", host_, openSslReason()));
  }

  ssize_t receivePlain(void* data, std::size_t size) {
    while (passed_.empty() && heads_.isAwaited() && currentHttpSession != nullptr) {
      const std::size_t received = receiveDecrypted(data, size);
      if (received == 0) return 0;
      passed_ = heads_.pass({static_cast<const char*>(data), received});
      currentHttpSession->redirect = heads_.redirect;
      currentHttpSession->retryAfter = heads_.retryAfter;
      if (heads_.redirect)
        throw RemoteError(
            "the server redirected in the middle of a fetch; only the first request may be redirected",
            Retry::Later);
    }
    if (passed_.empty()) return static_cast<ssize_t>(receiveDecrypted(data, size));
    const std::size_t copied = passed_.copy(static_cast<char*>(data), size);
    passed_.erase(0, copied);
    return static_cast<ssize_t>(copied);
  }

  std::size_t receiveDecrypted(void* data, std::size_t size) {
    if (!client_) return receiveRaw(data, size);
    std::size_t received = 0;
    if (!drive([&] { return SSL_read_ex(client_.get(), data, size, &received); }) && ERR_peek_error() != 0)
      throw Error(fmt::format("TLS with {} failed: {}", host_, openSslReason()));
    return received;
  }

  ssize_t sendPlain(std::string_view data) {
    heads_.noteSent(data);
    std::size_t sent = data.size();
    if (!client_) {
      sendRaw(data);
    } else if (!drive([&] { return SSL_write_ex(client_.get(), data.data(), data.size(), &sent); })) {
      throw Error(fmt::format("TLS with {} failed: {}", host_, openSslReason()));
    }
    return static_cast<ssize_t>(sent);
  }

  // Repeats an OpenSSL call, carrying its bytes both ways, until it succeeds. False on failure or at the end.
  bool drive(const std::function<int()>& call) {
    while (true) {
      ERR_clear_error();
      const int state = SSL_get_error(client_.get(), call());
      if (state != SSL_ERROR_NONE && state != SSL_ERROR_WANT_READ) return false;
      sendEncrypted();
      if (state == SSL_ERROR_NONE) return true;
      if (!receiveEncrypted()) return false;
    }
  }

  void sendEncrypted() {
    std::string pending(BIO_ctrl_pending(SSL_get_wbio(client_.get())), '\0');
    BIO_read(SSL_get_wbio(client_.get()), pending.data(), static_cast<int>(pending.size()));
    sendRaw(pending);
  }

  void sendRaw(std::string_view rest) {
    while (!rest.empty()) {
      const ssize_t sent = tunnel_ == nullptr ? send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL)
                                              : tunnel_->write(tunnel_, rest.data(), rest.size(), 0);
      if (sent <= 0) throwSystemError("can't send to " + host_);
      rest.remove_prefix(static_cast<std::size_t>(sent));
    }
  }

  bool receiveEncrypted() {
    std::array<char, 32768> chunk{};
    const std::size_t size = receiveRaw(chunk.data(), chunk.size());
    return size > 0 && BIO_write(SSL_get_rbio(client_.get()), chunk.data(), static_cast<int>(size)) > 0;
  }

  std::size_t receiveRaw(void* data, std::size_t room) {
    const ssize_t size =
        tunnel_ == nullptr ? recv(socket_.get(), data, room, 0) : tunnel_->read(tunnel_, data, room);
    if (size < 0) throwSystemError("can't receive from " + host_);
    if (currentHttpSession != nullptr && !currentHttpSession->watch.beat()) throw Cancelled();
    return static_cast<std::size_t>(size);
  }

  std::string host_;
  std::string port_;
  git_stream* tunnel_;  // libgit2 frees it.
  FileDescriptor socket_;
  std::optional<std::stop_callback<std::function<void()>>> interrupt_;
  Owned<SSL, SSL_free> client_;  // Null for plain HTTP.
  ReplyHeads heads_;
  std::string passed_;  // What has passed heads_, and waits for libgit2.
};

void registerHttpStream() {
  git_stream_registration registration{.version = GIT_STREAM_VERSION,
                                       .init =
                                           [](git_stream** out, const char* host, const char* port) {
                                             *out = new HttpStream(host, port, nullptr);
                                             return 0;
                                           },
                                       .wrap =
                                           [](git_stream** out, git_stream* tunnel, const char* host) {
                                             *out = new HttpStream(host, "", tunnel);
                                             return 0;
                                           }};
  checkGit(git_stream_register(GIT_STREAM_TLS, &registration));
}

}  // namespace

HttpSession::HttpSession(std::string trustedCaFile, Watch& callWatch)
    : caFile(std::move(trustedCaFile)), watch(callWatch) {
  static std::once_flag once;
  std::call_once(once, registerHttpStream);
  currentHttpSession = this;
}

std::string HttpSession::aimAt(const GitUrl& url) {
  failure.reset();
  redirect.reset();
  plainPort.clear();
  if (url.scheme != "http") return url.address;
  const std::size_t colon = url.authority.rfind(':');
  plainPort =
      colon == std::string::npos || url.authority.ends_with(']') ? "80" : url.authority.substr(colon + 1);
  // libgit2's SSH needs its own plain stream, so only the one for https:// can be replaced.
  return "https" + url.address.substr(url.scheme.size());
}

HttpSession::~HttpSession() { currentHttpSession = nullptr; }

}  // namespace crdsync::source
