#include "guard/self_signed.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <functional>
#include <vector>

#include "core/encoding.h"
#include "core/errors.h"
#include "kube/certificates.h"
#include "kube/proxy.h"

namespace crdsync::guard {
namespace {

using kube::Owned;

// For an API server whose clock is behind.
constexpr long kBackdatedSeconds = 3600;

void require(bool succeeded) {
  if (!succeeded) throw Error("OpenSSL could not make a certificate");
}

std::string pemOf(const std::function<int(BIO*)>& write) {
  const Owned<BIO> sink(BIO_new(BIO_s_mem()), BIO_free_all);
  require(sink && write(sink.get()) == 1);
  std::string pem(BIO_ctrl_pending(sink.get()), '\0');
  require(BIO_read(sink.get(), pem.data(), static_cast<int>(pem.size())) > 0);
  return pem;
}

void addExtension(X509* certificate, int kind, const std::string& value) {
  const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, nullptr, kind, value.c_str()),
                                        X509_EXTENSION_free);
  require(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
}

}  // namespace

http::KeyPair selfSignedFor(const std::string& host, std::chrono::hours lifetime) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-vararg): OpenSSL's one call for a new key.
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const Owned<X509> owned(X509_new(), X509_free);
  require(key && owned);
  X509* certificate = owned.get();
  // The old and the new one share a bundle, where each needs a name of its own.
  const std::string title = "crdsync guard " + randomHex(8);
  const std::vector<unsigned char> titleBytes(title.begin(), title.end());
  X509_NAME* name = X509_get_subject_name(certificate);
  require(X509_set_version(certificate, X509_VERSION_3) == 1 &&
          ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) == 1 &&
          X509_NAME_add_entry_by_NID(name, NID_commonName, MBSTRING_ASC, titleBytes.data(),
                                     static_cast<int>(titleBytes.size()), -1, 0) == 1 &&
          X509_set_issuer_name(certificate, name) == 1 && X509_set_pubkey(certificate, key.get()) == 1 &&
          X509_gmtime_adj(X509_getm_notBefore(certificate), -kBackdatedSeconds) != nullptr &&
          X509_gmtime_adj(X509_getm_notAfter(certificate), std::chrono::seconds(lifetime).count()) !=
              nullptr);
  addExtension(certificate, NID_subject_alt_name, (kube::isIpAddress(host) ? "IP:" : "DNS:") + host);
  addExtension(certificate, NID_ext_key_usage, "serverAuth");
  require(X509_sign(certificate, key.get(), EVP_sha256()) > 0);
  return {pemOf([&](BIO* sink) { return PEM_write_bio_X509(sink, certificate); }), pemOf([&](BIO* sink) {
            return PEM_write_bio_PrivateKey(sink, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

}  // namespace crdsync::guard
