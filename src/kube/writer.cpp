#include "kube/writer.h"

namespace crdsync::kube {

Json Writer::apply(const std::string& path, const Json& object, View view, const std::stop_token& stop) {
  return connection_.call(applyRequest(path, object, view), stop);
}

Json Writer::mergePatch(const std::string& path, const Json& patch, const std::string& manager,
                        const std::stop_token& stop, View view) {
  return connection_.call(mergePatchRequest(path, patch, manager, view), stop);
}

Json Writer::create(const std::string& collectionPath, const Json& object, const std::stop_token& stop) {
  return connection_.call({.method = "POST", .path = collectionPath, .body = toJsonText(object)}, stop);
}

Json Writer::replace(const std::string& path, const Json& object, const std::stop_token& stop) {
  return connection_.call({.method = "PUT", .path = path, .body = toJsonText(object)}, stop);
}

bool Writer::remove(const std::string& path, const Json& preconditions, const std::stop_token& stop) {
  const Json options = {{"apiVersion", "v1"},
                        {"kind", "DeleteOptions"},
                        {"propagationPolicy", "Background"},
                        {"preconditions", preconditions}};
  try {
    return stringAt(connection_.call({.method = "DELETE", .path = path, .body = toJsonText(options)}, stop),
                    "kind") == "Status";
  } catch (const ApiError& error) {
    if (error.objectNotFound()) return true;
    throw;
  }
}

}  // namespace crdsync::kube
