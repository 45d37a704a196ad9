#include "kube/conversion_webhook.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <string_view>

#include "core/encoding.h"
#include "core/text.h"
#include "kube/resource.h"

namespace crdsync::kube {
namespace {

constexpr std::chrono::seconds kCallTimeout(10);
constexpr int kAttempts = 3;
constexpr Duration kBetweenAttempts(200);

/// The server keeps a converted object's labels and annotations, and the rest of the original's metadata.
bool restoreMetadata(Json& converted, const Json& original, const std::string& apiVersion) {
  if (stringAt(converted, "apiVersion") != apiVersion || at(converted, "kind") != at(original, "kind"))
    return false;
  for (const char* key : {"name", "namespace", "uid"}) {
    if (stringAt(converted, "metadata", key) != stringAt(original, "metadata", key)) return false;
  }
  Json metadata = at(original, "metadata");
  for (const char* key : {"labels", "annotations"}) {
    eraseAt(metadata, key);
    if (const Json& theirs = at(converted, "metadata", key); !theirs.empty()) metadata[key] = theirs;
  }
  converted["metadata"] = std::move(metadata);
  return true;
}

}  // namespace

Json ConversionWebhook::reviewOf(const std::vector<Json>& objects, const std::string& apiVersion) const {
  const std::vector<std::string> offered = stringsOf(at(settings_, "conversionReviewVersions"));
  const auto known =
      std::ranges::find_if(offered, [](const std::string& one) { return one == "v1" || one == "v1beta1"; });
  const std::string version = known == offered.end() ? "v1" : *known;
  return {{"apiVersion", "apiextensions.k8s.io/" + version},
          {"kind", "ConversionReview"},
          {"request", {{"uid", randomHex(16)}, {"desiredAPIVersion", apiVersion}, {"objects", objects}}}};
}

void ConversionWebhook::greet(const std::string& apiVersion, const std::stop_token& stop) {
  post(toJsonText(reviewOf({}, apiVersion)), stop);
}

std::optional<std::vector<Json>> ConversionWebhook::convert(const std::vector<Json>& objects,
                                                            const std::string& apiVersion,
                                                            const std::stop_token& stop) {
  const Json asked = reviewOf(objects, apiVersion);
  Json review = post(toJsonText(asked), stop);
  const Json& response = at(review, "response");
  if (stringAt(response, "result", "status") != "Success" ||
      (stringAt(asked, "apiVersion").ends_with("/v1") &&
       at(response, "uid") != at(asked, "request", "uid")) ||
      elementsOf(at(response, "convertedObjects")).size() != objects.size())
    return std::nullopt;
  std::vector<Json> converted = std::move(review["response"]["convertedObjects"].get_ref<Json::array_t&>());
  for (std::size_t index = 0; index < objects.size(); ++index) {
    if (!restoreMetadata(converted[index], objects[index], apiVersion)) return std::nullopt;
  }
  return converted;
}

Json ConversionWebhook::post(const std::string& review, const std::stop_token& stop) {
  const Deadline deadline(kCallTimeout, stop);
  for (int attempt = 1;; ++attempt) {
    try {
      if (attempt > 1) systemClock().sleepFor(kBetweenAttempts, deadline.token());
      // The body of a refusal is never shown, since it may quote the objects.
      const Response response = send(review, deadline.token());
      if (response.status / 100 != 2)
        throw RemoteError(fmt::format("it answers HTTP {}", response.status), Retry::Soon);
      return parseJson(response.body);
    } catch (const RemoteError& error) {
      if (error.retry() != Retry::Soon || attempt == kAttempts) throw;
    } catch (const Cancelled&) {
      throwIfStopped(stop);
      throw RemoteError("it does not answer within " + formatDuration(kCallTimeout), Retry::Soon);
    } catch (const Error& error) {
      throw RemoteError(error.what(), Retry::Later);
    }
  }
}

Response ConversionWebhook::send(const std::string& review, const std::stop_token& stop) {
  const Json& client = at(settings_, "clientConfig");
  const Json& service = at(client, "service");
  const std::string& ns = stringAt(service, "namespace");
  const std::string& name = stringAt(service, "name");
  const std::string port = service.contains("port") ? toJsonText(at(service, "port")) : "443";
  std::string path;
  for (const std::string& segment : split(stringAt(service, "path"), '/')) {
    if (segment == "." || segment == "..") throw Error("the path of its Service is not valid");
    if (!segment.empty()) path += "/" + urlEscape(segment);
  }
  const std::string bundle = fromBase64(stringAt(client, "caBundle")).value_or("");
  // The proxy checks no certificate, so it would reach a webhook that the API server refuses to call.
  if (service.is_object() && bundle.empty()) throw Error("the CRD has no CA bundle for the webhook yet");

  if (service.is_object() && !cluster_.inCluster()) {
    const std::string proxy = Resource::core("services").path(ns) +
                              fmt::format("/https:{}:{}/proxy", urlEscape(name), urlEscape(port));
    try {
      return cluster_.send({.method = "POST", .path = proxy + (path.empty() ? "/" : path), .body = review},
                           stop);
    } catch (const ApiError& error) {
      if (error.lacksPermission() || error.objectNotFound() || error.mentions("no endpoints available"))
        throw;
      return {error.code()};
    }
  }
  const std::string url = service.is_object() ? fmt::format("https://{}.{}.svc:{}{}", name, ns, port, path)
                                              : stringAt(client, "url");
  constexpr std::string_view kScheme = "https://";
  if (!url.starts_with(kScheme)) throw Error("its URL does not start with https://");
  const std::size_t pathStart = std::min(url.find('/', kScheme.size()), url.size());
  if (!direct_) direct_ = makeHttpTransport({.url = url.substr(0, pathStart), .caPem = bundle});
  return direct_->send({.method = "POST", .path = url.substr(pathStart), .body = review}, {}, stop);
}

}  // namespace crdsync::kube
