#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "http/server.h"
#include "kube/writer.h"
#include "set/context.h"

namespace crdsync::guard {

/// The certificate by which the API server knows the guard, and the token by which the guard knows the API
/// server. Each comes from a file, or from a Secret that the replicas share. Safe from any thread.
class Identity {
 public:
  /// Throws Error if the options leave either without a source, or if a file can't be used.
  explicit Identity(GuardOptions options);

  /// Makes or renews what no file gives, and points the webhook configuration at it. Replicas that do so at
  /// once agree, since each write names the revision that it replaces. Throws RemoteError.
  void publish(const Context& context, kube::Writer& writer);

  /// Files are read again on each call. These throw Error.
  [[nodiscard]] http::KeyPair keyPair() const;
  [[nodiscard]] bool isToken(std::string_view candidate) const;

 private:
  struct Credentials {
    std::string token;
    http::KeyPair keyPair;
  };

  Credentials shareCredentials(const Context& context, kube::Writer& writer, const std::string& host) const;
  [[nodiscard]] std::string tokenInFile() const;

  GuardOptions options_;
  mutable std::mutex mutex_;
  Credentials inUse_;
  std::string previousToken_;  ///< The API server may not have heard of the new one yet.
};

}  // namespace crdsync::guard
