#include "kube/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <ctime>

#include <algorithm>

#include "core/errors.h"

namespace crdsync::kube {
namespace {

std::unique_ptr<BIO, decltype(&BIO_free)> readerOf(const std::string& pem) {
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free};
}

int noPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

std::vector<Owned<X509>> readCertificates(const std::string& pem) {
  std::vector<Owned<X509>> certificates;
  const auto reader = readerOf(pem);
  while (X509* certificate = PEM_read_bio_X509(reader.get(), nullptr, noPassphrase, nullptr))
    certificates.emplace_back(certificate, X509_free);
  ERR_clear_error();
  return certificates;
}

}  // namespace

std::vector<Owned<X509>> certificatesIn(const std::string& pem, const std::string& what) {
  std::vector<Owned<X509>> certificates = readCertificates(pem);
  if (certificates.empty()) throw Error(what + " holds no PEM certificate");
  return certificates;
}

Owned<EVP_PKEY> privateKeyIn(const std::string& pem) {
  return {PEM_read_bio_PrivateKey(readerOf(pem).get(), nullptr, noPassphrase, nullptr), EVP_PKEY_free};
}

std::optional<std::chrono::system_clock::time_point> lastExpiryIn(const std::string& pem) {
  // The clock's nanoseconds end in 2262, and "never" is written as the year 9999.
  constexpr std::time_t kLatest = 9'000'000'000;
  std::optional<std::chrono::system_clock::time_point> last;
  for (const Owned<X509>& certificate : readCertificates(pem)) {
    std::tm parts{};
    if (ASN1_TIME_to_tm(X509_get0_notAfter(certificate.get()), &parts) != 1) continue;
    const auto expiry = std::chrono::system_clock::from_time_t(std::min(timegm(&parts), kLatest));
    last = std::max(last.value_or(expiry), expiry);
  }
  return last;
}

}  // namespace crdsync::kube
