#pragma once

#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "kube/connection.h"
#include "kube/conversion_webhook.h"
#include "kube/resource.h"
#include "kube/watch.h"

namespace crdsync::kube {

struct ListOptions {
  std::string labelSelector;
  View view = View::Full;
  std::string fieldSelector;

  bool operator==(const ListOptions&) const = default;
};

/// Receives the items of one page, as an array that it may consume.
using PageSink = std::function<void(Json&)>;

/// Every request that leaves the cluster as it is. Safe from any thread.
class Reader {
 public:
  explicit Reader(Connection& connection) : connection_(connection) {}

  /// Nothing only if the server says that the object does not exist.
  std::optional<Json> get(const std::string& path, const std::stop_token& stop, View view = View::Full);
  /// Whatever a GET of the path returns. A 404 is an ApiError like any other.
  Json fetch(const std::string& path, const std::stop_token& stop, View view = View::Full);

  /// Hands over the collection page by page, each of bounded size, and returns its resourceVersion.
  std::string list(const std::string& path, const ListOptions& options, const PageSink& onPage,
                   const std::stop_token& stop);
  /// Starts a list in the background. The next list() with the same arguments takes its result.
  void listAhead(const std::string& path, const ListOptions& options);
  /// For when its result may be out of date.
  void dropListAhead();

  /// Follows a collection from the decoder's resourceVersion, until the server ends the watch.
  void watch(const std::string& path, const ListOptions& options, WatchDecoder& decoder,
             const std::stop_token& stop);

  /// What the server would answer to the Writer's call of the same name. They need the same permission.
  Json dryApply(const std::string& path, const Json& object, View view, const std::stop_token& stop);
  Json dryMergePatch(const std::string& path, const Json& patch, const std::stop_token& stop);
  void dryCreate(const std::string& collectionPath, const Json& object, const std::stop_token& stop);
  void dryRemove(const std::string& path, const std::stop_token& stop);

  /// Every group with its resources. A server before 1.30 answers with a list that has no `items`.
  Json aggregatedDiscovery(const std::stop_token& stop);

  /// The release that the server behaves as. The answer is kept for a minute.
  schema::ServerVersion serverVersion(const std::stop_token& stop);

  [[nodiscard]] ConversionWebhook conversionWebhook(const Json& settings) const {
    return {connection_, settings};
  }

  void refreshCredentials(const std::stop_token& stop) { connection_.refreshCredentials(stop); }
  [[nodiscard]] std::uint64_t failures() const { return connection_.failures(); }

 private:
  struct Listed {
    std::vector<Json> pages;
    std::string resourceVersion;
  };
  struct ListAhead {
    std::string path;
    ListOptions options;
    std::future<Listed> result;
    std::jthread thread;
  };

  std::string listNow(const std::string& path, const ListOptions& options, const PageSink& onPage,
                      const std::stop_token& stop);
  std::optional<Listed> takeListAhead(const std::string& path, const ListOptions& options,
                                      const std::stop_token& stop);

  Connection& connection_;
  std::mutex mutex_;
  std::optional<ListAhead> ahead_;
  std::optional<std::pair<TimePoint, schema::ServerVersion>> server_;
};

}  // namespace crdsync::kube
