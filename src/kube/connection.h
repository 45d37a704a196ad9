#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>

#include "core/json.h"
#include "kube/api_error.h"
#include "kube/transport.h"

namespace crdsync::kube {

/// How much of an object a reply holds. The metadata of a CRD is a fortieth of it.
enum class View { Full, Metadata };

/// The requests to one API server. Code uses it through a Reader or a Writer, whose type says what it can do.
/// Safe from any thread. Calls throw RemoteError, often an ApiError, or Cancelled.
class Connection {
 public:
  explicit Connection(const Config& config) : Connection(makeHttpTransport(config.endpoint), config.user) {
    inCluster_ = config.inCluster;
  }
  Connection(std::unique_ptr<Transport> transport, User user, Clock& clock = systemClock())
      : transport_(std::move(transport)), credentials_(std::move(user)), clock_(clock) {}

  /// The reply has a 2xx status.
  Response send(const Request& request, const std::stop_token& stop);
  Json call(const Request& request, const std::stop_token& stop);

  /// Runs the credential plugin if that is due, so that a request with a short deadline need not.
  void refreshCredentials(const std::stop_token& stop) { credentials_.current(stop); }

  [[nodiscard]] bool inCluster() const { return inCluster_; }

  /// How many requests got no reply, or a refusal other than "not found".
  [[nodiscard]] std::uint64_t failures() const { return failures_; }

 private:
  Response exchange(const Request& request, const std::stop_token& stop);
  void reportWarning(const std::string& header);

  std::unique_ptr<Transport> transport_;
  CredentialCache credentials_;
  Clock& clock_;
  bool inCluster_ = false;
  std::atomic<TimePoint> pausedUntil_{};
  std::atomic<TimePoint> leasesPausedUntil_{};
  std::atomic<std::uint64_t> failures_ = 0;
  std::mutex warningsMutex_;
  std::set<std::string> reportedWarnings_;
};

/// The JSON object in a reply. Throws RemoteError.
Json parseReply(const Response& response);

/// The Accept header for one object, or for a list of them.
std::string acceptFor(View view, bool list = false);

/// A forced server-side apply as the field manager crdsync.
Request applyRequest(const std::string& path, const Json& object, View view);
Request mergePatchRequest(const std::string& path, const Json& patch, const std::string& manager, View view);

}  // namespace crdsync::kube
