#pragma once

#include <chrono>
#include <stop_token>
#include <string>

#include "crdsync/error.h"

namespace crdsync {

/// Whether trying the same thing again can help.
enum class Retry {
  Soon,   ///< Transient: every command backs off and retries.
  Later,  ///< Someone must change the surroundings first. One-shot commands fail; the agent backs off.
  Never,  ///< The input itself is refused.
};

/// An error from a server or the way to it.
class RemoteError : public Error {
 public:
  RemoteError(const std::string& message, Retry retry, std::chrono::milliseconds retryAfter = {})
      : Error(message), retry_(retry), retryAfter_(retryAfter) {}

  [[nodiscard]] Retry retry() const { return retry_; }
  /// The least wait that the server asked for.
  [[nodiscard]] std::chrono::milliseconds retryAfter() const { return retryAfter_; }

 private:
  Retry retry_;
  std::chrono::milliseconds retryAfter_;
};

/// A server has turned down our credentials. Trying often gets an address banned.
class LoginRefused : public RemoteError {
 public:
  explicit LoginRefused(const std::string& message, std::chrono::milliseconds retryAfter = {})
      : RemoteError(message, Retry::Later, retryAfter) {}
};

/// A git commit whose files can't be used.
class UnreadableRevision : public Error {
 public:
  UnreadableRevision(std::string revision, const std::string& message)
      : Error(message), revision_(std::move(revision)) {}

  [[nodiscard]] const std::string& revision() const { return revision_; }

 private:
  std::string revision_;
};

inline void throwIfStopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Cancelled();
}

}  // namespace crdsync
