#include "kube/tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "core/errors.h"
#include "kube/proxy.h"

namespace crdsync::kube {
namespace {

// Boost.Asio has taken the context's ordinary application data.
int policySlot() {
  static const int slot = SSL_CTX_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
  return slot;
}

}  // namespace

TlsPolicy::TlsPolicy(const Endpoint& endpoint, const std::string& host, const Credentials& credentials)
    : serverName_(endpoint.tlsServerName.empty() ? host : endpoint.tlsServerName),
      nameIsAddress_(isIpAddress(serverName_)),
      verifies_(!endpoint.skipVerification) {
  if (!trusted_) throw std::bad_alloc();
  if (endpoint.caPem.empty() && verifies_) X509_STORE_set_default_paths(trusted_.get());
  if (!endpoint.caPem.empty()) {
    for (const auto& certificate : certificatesIn(endpoint.caPem, "the cluster's certificate authority")) {
      X509_STORE_add_cert(trusted_.get(), certificate.get());
    }
  }
  if (credentials.certificatePem.empty()) return;
  ourChain_ = certificatesIn(credentials.certificatePem, "the client certificate");
  ourKey_ = privateKeyIn(credentials.keyPem);
  const bool matches = ourKey_ && X509_check_private_key(ourChain_.front().get(), ourKey_.get()) == 1;
  ERR_clear_error();
  if (!matches) throw Error("the client key is missing, encrypted, or not that of the client certificate");
}

void TlsPolicy::configure(SSL_CTX* context) {
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set1_cert_store(context, trusted_.get());
  if (verifies_) SSL_CTX_set_cert_verify_callback(context, verify, this);
  SSL_CTX_set_ex_data(context, policySlot(), this);
  SSL_CTX_set_info_callback(context, announceServerName);
  if (ourChain_.empty()) return;
  SSL_CTX_use_certificate(context, ourChain_.front().get());
  SSL_CTX_use_PrivateKey(context, ourKey_.get());
  for (std::size_t index = 1; index < ourChain_.size(); ++index) {
    SSL_CTX_ctrl(context, SSL_CTRL_CHAIN_CERT, /*keep our reference*/ 1, ourChain_[index].get());
  }
}

std::string TlsPolicy::refusal() const {
  const std::scoped_lock lock(mutex_);
  return refusal_;
}

int TlsPolicy::verify(X509_STORE_CTX* chain, void* policy) {
  auto& self = *static_cast<TlsPolicy*>(policy);
  X509_VERIFY_PARAM* parameters = X509_STORE_CTX_get0_param(chain);
  // The configured CA may be an intermediate.
  X509_VERIFY_PARAM_set_flags(parameters, X509_V_FLAG_PARTIAL_CHAIN);
  X509_VERIFY_PARAM_set_hostflags(parameters, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  const char* name = self.serverName_.c_str();
  const int named = self.nameIsAddress_
                        ? X509_VERIFY_PARAM_set1_ip_asc(parameters, name)
                        : X509_VERIFY_PARAM_set1_host(parameters, name, self.serverName_.size());
  X509_STORE_CTX_set_verify_cb(chain, [](int verdict, X509_STORE_CTX* /*chain*/) { return verdict; });
  const bool valid = named == 1 && X509_verify_cert(chain) == 1;
  const std::scoped_lock lock(self.mutex_);
  self.refusal_ = valid ? ""
                        : "its certificate is not valid for " + self.serverName_ + ": " +
                              X509_verify_cert_error_string(X509_STORE_CTX_get_error(chain));
  return valid ? 1 : 0;
}

void TlsPolicy::announceServerName(const SSL* connection, int event, int /*result*/) {
  if (event != SSL_CB_HANDSHAKE_START) return;
  auto& self = *static_cast<TlsPolicy*>(SSL_CTX_get_ex_data(SSL_get_SSL_CTX(connection), policySlot()));
  if (self.nameIsAddress_) return;
  SSL_ctrl(const_cast<SSL*>(connection), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
           self.serverName_.data());
}

}  // namespace crdsync::kube
