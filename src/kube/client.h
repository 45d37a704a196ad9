#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "core/json.h"
#include "kube/api_error.h"
#include "kube/resource.h"
#include "kube/transport.h"

namespace crdsync::kube {

/// How much of an object a reply holds. The metadata of a CRD is a fortieth of it.
enum class View { Full, Metadata };

struct ListOptions {
  std::string labelSelector;
  View view = View::Full;
};

struct ApplyOptions {
  View view = View::Full;
  bool dryRun = false;
};

/// Talks to one API server. Safe from any thread. Calls throw RemoteError, often an ApiError, or Cancelled.
class Client {
 public:
  explicit Client(const Config& config) : Client(makeHttpTransport(config.endpoint), config.user) {}
  Client(std::unique_ptr<Transport> transport, User user, Clock& clock = systemClock())
      : transport_(std::move(transport)), credentials_(std::move(user)), clock_(clock) {}

  /// Nothing only if the server says that the object does not exist.
  std::optional<Json> get(const std::string& path, const std::stop_token& stop, View view = View::Full);

  /// Hands over the collection page by page, each of bounded size, and returns its resourceVersion.
  /// The items of a page are an array that the receiver may consume.
  std::string list(const std::string& path, const ListOptions& options,
                   const std::function<void(Json&)>& onPage, const std::stop_token& stop);

  /// A forced server-side apply as the field manager crdsync.
  Json apply(const std::string& path, const Json& object, ApplyOptions options, const std::stop_token& stop);
  Json mergePatch(const std::string& path, const Json& patch, const std::string& manager,
                  const std::stop_token& stop, View view = View::Metadata);
  Json dryMergePatch(const std::string& path, const Json& patch, const std::stop_token& stop);
  Json create(const std::string& collectionPath, const Json& object, const std::stop_token& stop);
  Json replace(const std::string& path, const Json& object, const std::stop_token& stop);
  /// Deletes the object only if it still is what `preconditions` says. True if it is known to be gone;
  /// otherwise finalizers may keep it for a while.
  bool remove(const std::string& path, const Json& preconditions, const std::stop_token& stop);

  /// Any request. The reply has a 2xx status.
  Response send(const Request& request, const std::stop_token& stop);
  Json call(const Request& request, const std::stop_token& stop);

  /// Runs the credential plugin if that is due, so that a request with a short deadline need not.
  void refreshCredentials(const std::stop_token& stop) { credentials_.current(stop); }

  /// How many requests got no reply, or a refusal other than "not found".
  [[nodiscard]] std::uint64_t failures() const { return failures_; }

 private:
  Response exchange(const Request& request, const std::stop_token& stop);
  void reportWarning(const std::string& header);

  std::unique_ptr<Transport> transport_;
  CredentialCache credentials_;
  Clock& clock_;
  std::atomic<TimePoint> pausedUntil_{};
  std::atomic<std::uint64_t> failures_ = 0;
  std::mutex warningsMutex_;
  std::set<std::string> reportedWarnings_;
};

/// The Accept header for one object, or for a list of them.
std::string acceptFor(View view, bool list = false);

}  // namespace crdsync::kube
