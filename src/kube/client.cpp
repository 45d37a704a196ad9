#include "kube/client.h"

#include <algorithm>

#include "core/keys.h"
#include "core/log.h"
#include "core/text.h"

namespace crdsync::kube {
namespace {

// As a tree, a page takes about eight times its size.
constexpr std::size_t kIdealPageBytes = limits::kMiB / 2;
constexpr std::size_t kLargestPageBytes = 3 * limits::kMiB;
constexpr std::size_t kFirstPageItems = 100;
constexpr std::size_t kLargestPageItems = 500;
constexpr std::size_t kRememberedWarnings = 200;

Json parseReply(const Response& response) {
  try {
    Json reply = parseJson(response.body);
    if (reply.is_object()) return reply;
    throw Error("not an object");
  } catch (const Error& error) {
    throw RemoteError(std::string("the API server's reply is ") + error.what(), Retry::Soon);
  }
}

}  // namespace

std::string acceptFor(View view, bool list) {
  if (view == View::Full) return "application/json";
  return fmt::format("application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1,application/json",
                     list ? "List" : "");
}

Response Client::exchange(const Request& request, const std::stop_token& stop) {
  try {
    const auto credentials = credentials_.current(stop);
    Response response = transport_->send(request, *credentials, stop);
    if (response.status == 401) {
      const auto renewed = credentials_.current(stop, credentials.get());
      if (*renewed != *credentials) response = transport_->send(request, *renewed, stop);
    }
    if (response.status / 100 != 2 && response.status != 404) ++failures_;
    return response;
  } catch (const RemoteError&) {
    ++failures_;
    throw;
  }
}

Response Client::send(const Request& request, const std::stop_token& stop) {
  if (const TimePoint resume = pausedUntil_; resume > clock_.now()) clock_.sleepUntil(resume, stop);
  Response response = exchange(request, stop);
  log::debug("{} {}: {}", request.method, request.path, response.status);
  // An admission webhook's warning may quote the object.
  if (!response.warning.empty() && request.path.find("/secrets") == std::string::npos)
    reportWarning(response.warning);
  if (response.status / 100 == 2) return response;

  ApiError error(response.status, Json::parse(response.body, nullptr, false), response.retryAfter);
  // The server is overloaded, so every thread waits.
  if (error.code() == 429 && !error.cacheIsStarting()) {
    pausedUntil_ = clock_.now() + std::max<Duration>(response.retryAfter, std::chrono::seconds(1));
  }
  throw std::move(error);
}

Json Client::call(const Request& request, const std::stop_token& stop) {
  return parseReply(send(request, stop));
}

std::optional<Json> Client::get(const std::string& path, const std::stop_token& stop, View view) {
  try {
    return call({.path = path, .accept = acceptFor(view)}, stop);
  } catch (const ApiError& error) {
    if (error.objectNotFound()) return std::nullopt;
    throw;
  }
}

std::string Client::list(const std::string& path, const ListOptions& options,
                         const std::function<void(Json&)>& onPage, const std::stop_token& stop) {
  std::size_t pageItems = options.view == View::Full ? kFirstPageItems : kLargestPageItems;
  std::string continuation;
  while (true) {
    Response response;
    try {
      response = send({.path = withQuery(path, {{"labelSelector", options.labelSelector},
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

Json Client::apply(const std::string& path, const Json& object, ApplyOptions options,
                   const std::stop_token& stop) {
  return call({.method = "PATCH",
               .path = withQuery(path, {{"fieldManager", keys::kFieldManager},
                                        {"force", "true"},
                                        {"dryRun", options.dryRun ? "All" : ""}}),
               .body = toJsonText(object),
               .contentType = "application/apply-patch+yaml",
               .accept = acceptFor(options.view)},
              stop);
}

Json Client::mergePatch(const std::string& path, const Json& patch, const std::string& manager,
                        const std::stop_token& stop, View view) {
  return call({.method = "PATCH",
               .path = withQuery(path, {{"fieldManager", manager}}),
               .body = toJsonText(patch),
               .contentType = "application/merge-patch+json",
               .accept = acceptFor(view)},
              stop);
}

Json Client::dryMergePatch(const std::string& path, const Json& patch, const std::stop_token& stop) {
  return mergePatch(withQuery(path, {{"dryRun", "All"}}), patch, keys::kFieldManager, stop, View::Full);
}

Json Client::create(const std::string& collectionPath, const Json& object, const std::stop_token& stop) {
  return call({.method = "POST", .path = collectionPath, .body = toJsonText(object)}, stop);
}

Json Client::replace(const std::string& path, const Json& object, const std::stop_token& stop) {
  return call({.method = "PUT", .path = path, .body = toJsonText(object)}, stop);
}

bool Client::remove(const std::string& path, const Json& preconditions, const std::stop_token& stop) {
  const Json options = {{"apiVersion", "v1"},
                        {"kind", "DeleteOptions"},
                        {"propagationPolicy", "Background"},
                        {"preconditions", preconditions}};
  try {
    return stringAt(call({.method = "DELETE", .path = path, .body = toJsonText(options)}, stop), "kind") ==
           "Status";
  } catch (const ApiError& error) {
    if (error.objectNotFound()) return true;
    throw;
  }
}

void Client::reportWarning(const std::string& header) {
  const std::scoped_lock lock(warningsMutex_);
  if (reportedWarnings_.size() < kRememberedWarnings && reportedWarnings_.insert(header).second) {
    log::warn("the API server warns: {}", replaceAll(header, "299 - ", ""));
  }
}

}  // namespace crdsync::kube
