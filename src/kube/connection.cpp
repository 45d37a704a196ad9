#include "kube/connection.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <optional>

#include "core/keys.h"
#include "core/log.h"
#include "core/text.h"
#include "kube/resource.h"

namespace crdsync::kube {
namespace {

constexpr std::size_t kRememberedWarnings = 200;
constexpr std::chrono::seconds kSuspiciousSilence(5);

/// The server turns the failure of a CEL rule that it forgives into a warning, which may quote the object.
std::string withoutForgivenFailures(std::string header) {
  static const RE2 failure(
      R"re(299 - "(?:[^"\\]|\\.)*?: (?:Invalid value|Duplicate value|Required value|Forbidden)(?:[^"\\]|\\.)*"(?:, )?)re");
  if (RE2::GlobalReplace(&header, failure, "") == 0) return header;
  return header + (header.empty() || header.ends_with(", ") ? "" : ", ") +
         "an object has a value that is not valid";
}

}  // namespace

Json parseReply(const Response& response) {
  try {
    Json reply = parseJson(response.body);
    if (reply.is_object()) return reply;
    throw Error("not an object");
  } catch (const Error& error) {
    throw RemoteError(std::string("the API server's reply is ") + error.what(), Retry::Soon);
  }
}

std::string acceptFor(View view, bool list) {
  if (view == View::Full) return "application/json";
  return fmt::format("application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1,application/json",
                     list ? "List" : "");
}

Request applyRequest(const std::string& path, const Json& object, View view) {
  return {.method = "PATCH",
          .path = withQuery(path, {{"fieldManager", keys::kFieldManager}, {"force", "true"}}),
          .body = toJsonText(object),
          .contentType = "application/apply-patch+yaml",
          .accept = acceptFor(view)};
}

Request mergePatchRequest(const std::string& path, const Json& patch, const std::string& manager, View view) {
  return {.method = "PATCH",
          .path = withQuery(path, {{"fieldManager", manager}}),
          .body = toJsonText(patch),
          .contentType = "application/merge-patch+json",
          .accept = acceptFor(view)};
}

Response Connection::exchange(const Request& request, const std::stop_token& stop) {
  std::optional<TimePoint> sentAt;
  try {
    const auto credentials = credentials_.current(stop);
    sentAt = clock_.now();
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
  } catch (const Cancelled&) {
    // A timeout would otherwise not say what it waited for.
    if (const auto waited = clock_.now() - sentAt.value_or(clock_.now());
        waited >= kSuspiciousSilence && !request.onData)
      log::warn("{} {} had no reply after {}", request.method, request.path.substr(0, request.path.find('?')),
                formatDuration(std::chrono::floor<Duration>(waited)));
    throw;
  }
}

Response Connection::send(const Request& request, const std::stop_token& stop) {
  // The server's queues are per kind of request, and a Lease that waited with the rest would be lost.
  std::atomic<TimePoint>& pausedUntil =
      request.path.starts_with("/apis/coordination.k8s.io/") ? leasesPausedUntil_ : pausedUntil_;
  if (const TimePoint resume = pausedUntil; resume > clock_.now()) clock_.sleepUntil(resume, stop);
  Response response = exchange(request, stop);
  log::debug("{} {}: {}", request.method, request.path, response.status);
  // An admission webhook's warning may quote the object.
  if (!response.warning.empty() && request.path.find("/secrets") == std::string::npos)
    reportWarning(withoutForgivenFailures(response.warning));
  if (response.status / 100 == 2) return response;

  ApiError error(response.status, Json::parse(response.body, nullptr, false), response.retryAfter);
  // The server is overloaded, so every thread waits.
  if (error.code() == 429 && !error.cacheIsStarting()) {
    pausedUntil = clock_.now() + std::max<Duration>(response.retryAfter, std::chrono::seconds(1));
  }
  throw std::move(error);
}

Json Connection::call(const Request& request, const std::stop_token& stop) {
  return parseReply(send(request, stop));
}

void Connection::reportWarning(const std::string& header) {
  const std::scoped_lock lock(warningsMutex_);
  if (reportedWarnings_.size() < kRememberedWarnings && reportedWarnings_.insert(header).second) {
    log::warn("the API server warns: {}", replaceAll(header, "299 - ", ""));
  }
}

}  // namespace crdsync::kube
