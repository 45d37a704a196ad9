#include "kube/reader.h"

#include <algorithm>
#include <charconv>
#include <string_view>
#include <utility>

#include "core/keys.h"
#include "core/log.h"

namespace crdsync::kube {
namespace {

// As a tree, a page takes about eight times its size.
constexpr std::size_t kIdealPageBytes = limits::kMiB / 2;
constexpr std::size_t kLargestPageBytes = 3 * limits::kMiB;
constexpr std::size_t kFirstPageItems = 100;
constexpr std::size_t kLargestPageItems = 500;

std::string asDryRun(const std::string& path) { return withQuery(path, {{"dryRun", "All"}}); }

}  // namespace

Json Reader::fetch(const std::string& path, const std::stop_token& stop, View view) {
  return connection_.call({.path = path, .accept = acceptFor(view)}, stop);
}

std::optional<Json> Reader::get(const std::string& path, const std::stop_token& stop, View view) {
  try {
    return fetch(path, stop, view);
  } catch (const ApiError& error) {
    if (error.objectNotFound()) return std::nullopt;
    throw;
  }
}

std::string Reader::list(const std::string& path, const ListOptions& options, const PageSink& onPage,
                         const std::stop_token& stop) {
  auto listed = takeListAhead(path, options, stop);
  if (!listed) return listNow(path, options, onPage, stop);
  std::ranges::for_each(listed->pages, onPage);
  return listed->resourceVersion;
}

void Reader::listAhead(const std::string& path, const ListOptions& options) {
  std::packaged_task<Listed(std::stop_token)> task([this, path, options](const std::stop_token& stop) {
    Listed listed;
    listed.resourceVersion =
        listNow(path, options, [&](Json& items) { listed.pages.push_back(std::move(items)); }, stop);
    return listed;
  });
  std::future<Listed> result = task.get_future();
  const std::scoped_lock lock(mutex_);
  ahead_ = {path, options, std::move(result), std::jthread(std::move(task))};
}

void Reader::dropListAhead() {
  const std::scoped_lock lock(mutex_);
  ahead_.reset();
}

std::optional<Reader::Listed> Reader::takeListAhead(const std::string& path, const ListOptions& options,
                                                    const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!ahead_ || ahead_->path != path || ahead_->options != options) return std::nullopt;
  ListAhead ahead = *std::exchange(ahead_, std::nullopt);
  lock.unlock();
  const std::stop_callback cancel(stop, [&] { ahead.thread.request_stop(); });
  try {
    return ahead.result.get();
  } catch (const Error& error) {
    log::debug("a list that was started ahead failed: {}", error.what());
    return std::nullopt;
  }
}

std::string Reader::listNow(const std::string& path, const ListOptions& options, const PageSink& onPage,
                            const std::stop_token& stop) {
  std::size_t pageItems = options.view == View::Full ? kFirstPageItems : kLargestPageItems;
  std::string continuation;
  while (true) {
    Response response;
    try {
      response = connection_.send({.path = withQuery(path, {{"labelSelector", options.labelSelector},
                                                            {"fieldSelector", options.fieldSelector},
                                                            {"limit", std::to_string(pageItems)},
                                                            {"continue", continuation}}),
                                   .accept = acceptFor(options.view, true),
                                   .maxReplyBytes = pageItems == 1 ? limits::kReplyBytes : kLargestPageBytes},
                                  stop);
    } catch (const ReplyTooLarge&) {
      if (pageItems == 1) throw;
      pageItems = std::max<std::size_t>(1, pageItems / 8);
      continue;
    } catch (const ApiError& error) {
      // After minutes the list's snapshot is compacted away. The rest then comes from a newer one.
      if (error.continuation().empty() || error.continuation() == continuation) throw;
      continuation = error.continuation();
      continue;
    }
    Json page = parseReply(response);
    if (!page.contains("items")) throw RemoteError("the API server's reply is not a list", Retry::Soon);
    pageItems = std::clamp<std::size_t>(page["items"].size() * kIdealPageBytes / response.body.size(),
                                        page["items"].empty() ? pageItems : 1, kLargestPageItems);
    response = {};
    onPage(page["items"]);
    continuation = stringAt(page, "metadata", "continue");
    if (continuation.empty()) return stringAt(page, "metadata", "resourceVersion");
  }
}

void Reader::watch(const std::string& path, const ListOptions& options, WatchDecoder& decoder,
                   const std::stop_token& stop) {
  decoder.restart();
  connection_.send(
      {.path = withQuery(path, {{"watch", "true"},
                                {"labelSelector", options.labelSelector},
                                {"fieldSelector", options.fieldSelector},
                                {"resourceVersion", decoder.resourceVersion()},
                                {"allowWatchBookmarks", "true"},
                                {"timeoutSeconds", std::to_string(kWatchLifetime.count())}}),
       .accept = acceptFor(options.view),
       .onData = [&](std::string_view data) { data.empty() ? decoder.onOpen() : decoder.feed(data); }},
      stop);
}

schema::ServerVersion Reader::serverVersion(const std::stop_token& stop) {
  const TimePoint now = systemClock().now();
  if (const std::scoped_lock lock(mutex_); server_ && now < server_->first) return server_->second;
  const Json reply = fetch("/version", stop);
  // Hosted clusters write "31+".
  const std::string& minor = stringAt(reply, reply.contains("emulationMinor") ? "emulationMinor" : "minor");
  schema::ServerVersion version;
  if (std::from_chars(minor.data(), minor.data() + minor.size(), version.minor).ec != std::errc())
    throw RemoteError("the API server does not say which release it is", Retry::Later);
  const std::scoped_lock lock(mutex_);
  server_ = {now + std::chrono::minutes(1), version};
  return version;
}

Json Reader::aggregatedDiscovery(const std::stop_token& stop) {
  // Kubernetes 1.29 has the same list, but only as v2beta1.
  return connection_.call(
      {.path = "/apis",
       .accept =
           "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,"
           "application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json"},
      stop);
}

Json Reader::dryApply(const std::string& path, const Json& object, View view, const std::stop_token& stop) {
  return connection_.call(applyRequest(asDryRun(path), object, view), stop);
}

Json Reader::dryMergePatch(const std::string& path, const Json& patch, const std::stop_token& stop) {
  return connection_.call(mergePatchRequest(asDryRun(path), patch, keys::kFieldManager, View::Full), stop);
}

void Reader::dryCreate(const std::string& collectionPath, const Json& object, const std::stop_token& stop) {
  connection_.send({.method = "POST", .path = asDryRun(collectionPath), .body = toJsonText(object)}, stop);
}

void Reader::dryRemove(const std::string& path, const std::stop_token& stop) {
  connection_.send({.method = "DELETE", .path = asDryRun(path)}, stop);
}

}  // namespace crdsync::kube
