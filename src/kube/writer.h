#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "kube/connection.h"
#include "kube/resource.h"

namespace crdsync::kube {

/// Every request that changes the cluster. Safe from any thread.
class Writer {
 public:
  explicit Writer(Connection& connection) : connection_(connection) {}

  /// `guard` is called before each request, and throws if it must not be sent. Null removes it.
  void setGuard(std::function<void()> guard) { guard_ = std::move(guard); }

  /// A forced server-side apply as the field manager crdsync.
  Json apply(const std::string& path, const Json& object, View view, const std::stop_token& stop);
  Json mergePatch(const std::string& path, const Json& patch, const std::string& manager,
                  const std::stop_token& stop, View view = View::Metadata);
  /// Writes the whole object over the resourceVersion that it has, with the right to patch alone. A merge
  /// patch can't do that for a custom object: the server drops each null from the lists in such a patch.
  Json overwrite(const std::string& path, Json object, const std::string& manager,
                 const std::stop_token& stop);
  Json create(const std::string& collectionPath, const Json& object, const std::stop_token& stop);
  /// These set fields as the manager crdsync, without an apply. Like an apply, they refuse an unknown field.
  Json createStrictly(const std::string& collectionPath, const Json& object, const std::stop_token& stop);
  Json patchStrictly(const std::string& path, const Json& patch, const std::stop_token& stop);
  Json replace(const std::string& path, const Json& object, const std::stop_token& stop);
  /// Deletes the object only if it still is what `preconditions` says. True if it is known to be gone;
  /// otherwise finalizers may keep it for a while.
  bool remove(const std::string& path, const Json& preconditions, const std::stop_token& stop);

 private:
  Json dispatch(const Request& request, const std::stop_token& stop);

  Connection& connection_;
  std::function<void()> guard_;
};

}  // namespace crdsync::kube
