#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "kube/config.h"

namespace crdsync::kube {

struct Credentials {
  std::string token;
  std::string certificatePem;
  std::string keyPem;
  std::string impersonate;

  bool operator==(const Credentials&) const = default;
};

/// The user's current credentials: files are read again each minute, a plugin's when they expire.
/// Safe from any thread.
class CredentialCache {
 public:
  explicit CredentialCache(User user) : user_(std::move(user)) {}

  /// If `refused` is what the cache holds, it is fetched anew. Throws RemoteError.
  std::shared_ptr<const Credentials> current(const std::stop_token& stop,
                                             const Credentials* refused = nullptr);

 private:
  void refresh(const std::stop_token& stop);

  User user_;
  std::mutex mutex_;
  std::shared_ptr<const Credentials> cached_;
  std::chrono::system_clock::time_point refreshAt_;
  std::chrono::system_clock::time_point expiry_;
};

}  // namespace crdsync::kube
