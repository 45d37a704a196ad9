#include "kube/writer.h"
#include "core/keys.h"
#include "kube/resource.h"

namespace crdsync::kube {

Json Writer::apply(const std::string& path, const Json& object, View view, const std::stop_token& stop) {
  return dispatch(applyRequest(path, object, view), stop);
}

Json Writer::mergePatch(const std::string& path, const Json& patch, const std::string& manager,
                        const std::stop_token& stop, View view) {
  return dispatch(mergePatchRequest(path, patch, manager, view), stop);
}

Json Writer::overwrite(const std::string& path, Json object, const std::string& manager,
                       const std::stop_token& stop) {
  // The server then keeps those that it has.
  eraseAt(object, "metadata", "managedFields");
  const Json operation = {{"op", "replace"}, {"path", ""}, {"value", std::move(object)}};
  return dispatch({.method = "PATCH",
                   .path = withQuery(path, {{"fieldManager", manager}}),
                   .body = toJsonText(Json::array({operation})),
                   .contentType = "application/json-patch+json"},
                  stop);
}

Json Writer::create(const std::string& collectionPath, const Json& object, const std::stop_token& stop) {
  return dispatch({.method = "POST", .path = collectionPath, .body = toJsonText(object)}, stop);
}

Json Writer::createStrictly(const std::string& collectionPath, const Json& object,
                            const std::stop_token& stop) {
  return create(withQuery(strictly(collectionPath), {{"fieldManager", keys::kFieldManager}}), object, stop);
}

Json Writer::patchStrictly(const std::string& path, const Json& patch, const std::stop_token& stop) {
  return mergePatch(strictly(path), patch, keys::kFieldManager, stop, View::Full);
}

Json Writer::replace(const std::string& path, const Json& object, const std::stop_token& stop) {
  return dispatch({.method = "PUT", .path = path, .body = toJsonText(object)}, stop);
}

bool Writer::remove(const std::string& path, const Json& preconditions, const std::stop_token& stop) {
  const Json options = {{"apiVersion", "v1"},
                        {"kind", "DeleteOptions"},
                        {"propagationPolicy", "Background"},
                        {"preconditions", preconditions}};
  try {
    return stringAt(dispatch({.method = "DELETE", .path = path, .body = toJsonText(options)}, stop),
                    "kind") == "Status";
  } catch (const ApiError& error) {
    if (error.objectNotFound()) return true;
    throw;
  }
}

Json Writer::dispatch(const Request& request, const std::stop_token& stop) {
  if (guard_) guard_();
  return connection_.call(request, stop);
}

}  // namespace crdsync::kube
