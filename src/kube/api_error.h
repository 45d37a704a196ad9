#pragma once

#include <map>
#include <string>

#include "core/errors.h"
#include "core/json.h"

namespace crdsync::kube {

/// Each denial by `crdsync guard` starts with this.
constexpr const char* kGuardPrefix = "crdsync guard: ";

/// A refusal by the API server, or by something in front of it.
class ApiError : public RemoteError {
 public:
  /// `status` is the reply's Status object, or null if it sent none.
  ApiError(int code, const Json& status, std::chrono::milliseconds retryAfter = {});

  [[nodiscard]] int code() const { return code_; }
  /// The server says that the named object, or its namespace, does not exist. Any other 404 proves nothing.
  [[nodiscard]] bool objectNotFound() const { return objectNotFound_; }
  [[nodiscard]] bool mentions(std::string_view words) const {
    return std::string_view(what()).find(words) != std::string_view::npos;
  }
  /// RBAC refused it, as opposed to admission.
  [[nodiscard]] bool lacksPermission() const { return code_ == 403 && mentions(" in API group "); }
  /// The stored object no longer fits its schema, so no server-side apply to it can succeed.
  [[nodiscard]] bool storedObjectMisfits() const { return mentions("failed to create typed live object"); }
  /// A 429 that concerns one resource alone, as after each change of its CRD.
  [[nodiscard]] bool cacheIsStarting() const {
    return code_ == 429 && mentions("storage is (re)initializing");
  }
  [[nodiscard]] bool deniedByGuard() const { return code_ == 403 && mentions(kGuardPrefix); }
  [[nodiscard]] bool conversionFailed() const { return mentions("conversion webhook"); }
  /// Server-side apply can't merge a list that repeats or lacks a key, which the server takes otherwise.
  [[nodiscard]] bool listDoesNotMerge() const {
    return mentions("failed to create typed patch object") &&
           (mentions("duplicate entries for key") || mentions("associative list"));
  }
  /// What is wrong with an invalid object, by field, such as "spec.ports[1].name".
  [[nodiscard]] const std::multimap<std::string, std::string>& causes() const { return causes_; }

  /// The same refusal with only the paths of an invalid object, since the server's reasons quote values.
  [[nodiscard]] RemoteError withoutValues() const;
  /// Where to go on with a list whose own token has expired, or "".
  [[nodiscard]] const std::string& continuation() const { return continuation_; }

 private:
  int code_;
  bool objectNotFound_;
  std::string continuation_;
  std::multimap<std::string, std::string> causes_;
};

}  // namespace crdsync::kube
