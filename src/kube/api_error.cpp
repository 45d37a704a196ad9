#include "kube/api_error.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "core/text.h"

namespace crdsync::kube {
namespace {

bool saysObjectNotFound(int code, const Json& status) {
  return code == 404 && !stringAt(status, "details", "name").empty() &&
         stringAt(status, "message").ends_with("\" not found");
}

std::string missingRule(const std::string& message) {
  static const RE2 denial(
      R"re(cannot (\w+) resource "([^"]*)" in API group "([^"]*)"(?: in the namespace "([^"]*)")?)re");
  std::string verb;
  std::string resource;
  std::string group;
  std::string ns;
  if (!RE2::PartialMatch(message, denial, &verb, &resource, &group, &ns)) return "";
  return fmt::format(R"(. Add to {}: {{apiGroups: ["{}"], resources: ["{}"], verbs: ["{}"]}})",
                     ns.empty() ? "its ClusterRole" : "its Role in " + ns + ", or its ClusterRole", group,
                     resource, verb);
}

std::string describeRefusal(int code, const Json& status) {
  std::string message =
      replaceAll(replaceAll(replaceAll(stringAt(status, "message"), ":\n  ", ": "), "\n  ", "; "), "\n", " ");
  // When it can't call the guard, the server quotes the URL, and so the token.
  static const RE2 guardsPath(R"(/validate/[-.~\w]+)");
  RE2::GlobalReplace(&message, guardsPath, "/validate/(hidden)");
  static const RE2 tooLarge("etcdserver: request is too large|message larger than max");
  if (RE2::PartialMatch(message, tooLarge)) return "the object is too large for etcd: " + message;
  if (code == 401) return "the API server does not accept these credentials (HTTP 401 Unauthorized)";
  if (message.empty()) return fmt::format("the API server answered HTTP {}", code);
  return code == 403 ? message + missingRule(message) : message;
}

Retry retryFor(int code, const Json& status) {
  const std::string& message = stringAt(status, "message");
  // Any error that is no Status becomes a 500, also those of decoding an object and of its size.
  static const RE2 hopeless(
      "unable to convert unstructured object|cannot unmarshal|illegal base64|"
      "quantities must match|request is too large|message larger than max");
  if (code == 500 && message.find("webhook") == std::string::npos && RE2::PartialMatch(message, hopeless))
    return Retry::Never;
  if (message.find("failed to create typed") != std::string::npos) return Retry::Never;
  if (code == 404) return saysObjectNotFound(code, status) ? Retry::Later : Retry::Soon;
  if (code >= 500 || code == 408 || code == 409 || code == 410 || code == 429) return Retry::Soon;
  return code == 400 || code == 413 || code == 415 || code == 422 ? Retry::Never : Retry::Later;
}

}  // namespace

ApiError::ApiError(int code, const Json& status, std::chrono::milliseconds retryAfter)
    : RemoteError(describeRefusal(code, status), retryFor(code, status), retryAfter),
      code_(code),
      objectNotFound_(saysObjectNotFound(code, status)),
      continuation_(stringAt(status, "metadata", "continue")) {
  for (const Json& cause : elementsOf(at(status, "details", "causes"))) {
    const std::string& field = stringAt(cause, "field");
    if (!field.empty()) causes_.emplace(field == "<nil>" ? "its root" : field, stringAt(cause, "message"));
  }
}

RemoteError ApiError::withoutValues() const {
  if (code_ != 422 || causes_.empty()) return {what(), retry(), retryAfter()};
  std::vector<std::string> fields;
  fields.reserve(causes_.size());
  for (const auto& [field, message] : causes_) fields.push_back(field);
  return {"the API server finds it invalid at " + listSome(fields, 5), retry(), retryAfter()};
}

}  // namespace crdsync::kube
