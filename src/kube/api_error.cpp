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
  if (code == 401) return "the API server does not accept these credentials (HTTP 401 Unauthorized)";
  if (message.empty()) return fmt::format("the API server answered HTTP {}", code);
  return code == 403 ? message + missingRule(message) : message;
}

Retry retryFor(int code, const Json& status) {
  const std::string& message = stringAt(status, "message");
  // Server-side apply reports a malformed object as an internal error.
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
    if (!field.empty()) invalidFields_.push_back(field == "<nil>" ? "its root" : field);
  }
}

RemoteError ApiError::withoutValues() const {
  if (code_ != 422 || invalidFields_.empty()) return {what(), retry(), retryAfter()};
  return {"the API server finds it invalid at " + listSome(invalidFields_, 5), retry(), retryAfter()};
}

}  // namespace crdsync::kube
