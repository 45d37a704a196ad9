#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "kube/certificates.h"
#include "kube/config.h"
#include "kube/credentials.h"

namespace crdsync::kube {

/// Makes OpenSSL trust the configured CA alone, check the server's name against its SANs alone, and present
/// our certificate. cpprestsdk's own checks do none of that.
class TlsPolicy {
 public:
  /// Throws Error on bad PEM. `host` has no brackets.
  TlsPolicy(const Endpoint& endpoint, const std::string& host, const Credentials& credentials);

  /// The policy must outlive the context.
  void configure(SSL_CTX* context);

  /// Why the latest handshake refused the server's certificate, or "" if it did not.
  [[nodiscard]] std::string refusal() const;

 private:
  static int verify(X509_STORE_CTX* chain, void* policy);
  static void announceServerName(const SSL* connection, int event, int result);

  std::string serverName_;
  bool nameIsAddress_;
  bool verifies_;
  Owned<X509_STORE> trusted_{X509_STORE_new(), X509_STORE_free};
  std::vector<Owned<X509>> ourChain_;
  Owned<EVP_PKEY> ourKey_{nullptr, EVP_PKEY_free};
  mutable std::mutex mutex_;
  std::string refusal_;
};

}  // namespace crdsync::kube
