#pragma once

#include <openssl/x509.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace crdsync::kube {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// Throws Error, which calls the text `what`, if it holds none.
std::vector<Owned<X509>> certificatesIn(const std::string& pem, const std::string& what);
/// Null if it holds none that needs no passphrase.
Owned<EVP_PKEY> privateKeyIn(const std::string& pem);

/// When the last certificate of a bundle expires. Nothing if it holds none.
std::optional<std::chrono::system_clock::time_point> lastExpiryIn(const std::string& pem);

}  // namespace crdsync::kube
