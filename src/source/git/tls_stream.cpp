#include "source/git/tls_stream.h"

#include <fmt/format.h>
#include <git2/sys/stream.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <array>
#include <mutex>

#include "source/git/libgit.h"
#include "source/git/tcp_socket.h"

namespace crdsync::source {
namespace {

thread_local TlsSession* currentTlsSession = nullptr;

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
    SSL_CTX_set_default_verify_paths(context.get());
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

// TLS over a socket of its own, or over libgit2's tunnel through a proxy. OpenSSL sees only memory buffers.
class TlsStream : public git_stream {
 public:
  TlsStream(std::string host, std::string port, git_stream* tunnel)
      : git_stream{.version = GIT_STREAM_VERSION, .encrypted = 1},
        host_(std::move(host)),
        port_(std::move(port)),
        tunnel_(tunnel) {
    connect = [](git_stream* self) {
      return static_cast<int>(guarded(self, [](TlsStream& stream) { return stream.handshake(); }));
    };
    certificate = [](git_cert**, git_stream*) { return -1; };
    read = [](git_stream* self, void* data, std::size_t size) {
      return guarded(self, [&](TlsStream& stream) { return stream.receivePlain(data, size); });
    };
    write = [](git_stream* self, const char* data, std::size_t size, int /*flags*/) {
      return guarded(self, [&](TlsStream& stream) { return stream.sendPlain({data, size}); });
    };
    close = [](git_stream*) { return 0; };
    free = [](git_stream* self) { delete static_cast<TlsStream*>(self); };
  }

 private:
  // Exceptions must not pass through libgit2.
  static ssize_t guarded(git_stream* self, const std::function<ssize_t(TlsStream&)>& action) {
    try {
      return action(*static_cast<TlsStream*>(self));
    } catch (const RemoteError& error) {
      if (currentTlsSession != nullptr) currentTlsSession->failure = error;
    } catch (const std::exception& error) {
      if (currentTlsSession != nullptr) currentTlsSession->failure.emplace(error.what(), Retry::Soon);
    }
    return -1;
  }

  ssize_t handshake() {
    client_ = newTlsClient(host_, currentTlsSession == nullptr ? "" : currentTlsSession->caFile);
    if (tunnel_ == nullptr) socket_ = connectTcp(host_, port_);
    if (tunnel_ == nullptr && currentTlsSession != nullptr) {
      interrupt_.emplace(currentTlsSession->watch.abandonment(),
                         [this] { shutdown(socket_.get(), SHUT_RDWR); });
    }
    if (drive([this] { return SSL_connect(client_.get()); })) return 0;
    if (const long verdict = SSL_get_verify_result(client_.get()); verdict != X509_V_OK) {
      throw RemoteError(
          fmt::format("the certificate of {} is refused: {}; --git-ca-file names the CA to trust", host_,
                      X509_verify_cert_error_string(verdict)),
          Retry::Later);
    }
    throw Error(fmt::format("TLS with {} failed: {}", host_, openSslReason()));
  }

  ssize_t receivePlain(void* data, std::size_t size) {
    std::size_t received = 0;
    if (!drive([&] { return SSL_read_ex(client_.get(), data, size, &received); }) && ERR_peek_error() != 0) {
      throw Error(fmt::format("TLS with {} failed: {}", host_, openSslReason()));
    }
    return static_cast<ssize_t>(received);
  }

  ssize_t sendPlain(std::string_view data) {
    std::size_t sent = 0;
    if (!drive([&] { return SSL_write_ex(client_.get(), data.data(), data.size(), &sent); })) {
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
    for (std::string_view rest = pending; !rest.empty();) {
      const ssize_t sent = tunnel_ == nullptr ? send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL)
                                              : tunnel_->write(tunnel_, rest.data(), rest.size(), 0);
      if (sent <= 0) throwSystemError("can't send to " + host_);
      rest.remove_prefix(static_cast<std::size_t>(sent));
    }
  }

  bool receiveEncrypted() {
    std::array<char, 32768> chunk{};
    const ssize_t size = tunnel_ == nullptr ? recv(socket_.get(), chunk.data(), chunk.size(), 0)
                                            : tunnel_->read(tunnel_, chunk.data(), chunk.size());
    if (size < 0) throwSystemError("can't receive from " + host_);
    if (currentTlsSession != nullptr && !currentTlsSession->watch.beat()) throw Cancelled();
    return size > 0 && BIO_write(SSL_get_rbio(client_.get()), chunk.data(), static_cast<int>(size)) > 0;
  }

  std::string host_;
  std::string port_;
  git_stream* tunnel_;  // libgit2 frees it.
  FileDescriptor socket_;
  std::optional<std::stop_callback<std::function<void()>>> interrupt_;
  Owned<SSL, SSL_free> client_;
};

void registerTlsStream() {
  git_stream_registration registration{.version = GIT_STREAM_VERSION,
                                       .init =
                                           [](git_stream** out, const char* host, const char* port) {
                                             *out = new TlsStream(host, port, nullptr);
                                             return 0;
                                           },
                                       .wrap =
                                           [](git_stream** out, git_stream* tunnel, const char* host) {
                                             *out = new TlsStream(host, "", tunnel);
                                             return 0;
                                           }};
  checkGit(git_stream_register(GIT_STREAM_TLS, &registration));
}

}  // namespace

TlsSession::TlsSession(std::string trustedCaFile, Watch& callWatch)
    : caFile(std::move(trustedCaFile)), watch(callWatch) {
  static std::once_flag once;
  std::call_once(once, registerTlsStream);
  currentTlsSession = this;
}

TlsSession::~TlsSession() { currentTlsSession = nullptr; }

}  // namespace crdsync::source
